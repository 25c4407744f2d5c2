"""Sections as Markdown. Users' text is escaped."""

import re
from collections.abc import Sequence

from simlab.report.sections import Section


def as_markdown(preamble: Section, sections: Sequence[Section]) -> str:
    """Return a document with the preamble's heading as its title."""

    def text(cell: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|#&$~!])", r"\\\1", cell).replace("\n", " ")

    blocks = [f"# {text(preamble.heading)}", *map(text, preamble.text)]
    for section in sections:
        lines = [f"| {' | '.join(map(text, line))} |" for line in section.table]
        if lines:
            lines.insert(1, "|" + "--:|" * len(section.table[0]))
        heading = section.heading and f"## {text(section.heading)}"
        blocks += [heading, "\n".join(lines), *map(text, section.text)]
    return "\n\n".join(filter(None, blocks)) + "\n"
