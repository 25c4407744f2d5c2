"""Sections as Markdown and LaTeX, for a paper. Users' text is escaped."""

import re
from collections.abc import Sequence

from simlab.report.sections import Section

_LATEX = {
    "\\": r"\textbackslash{}",
    "^": r"\^{}",
    "~": r"\~{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "–": "--",
}
_LATEX |= {mark: f"\\{mark}" for mark in "&%$#_{}"}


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


def as_latex(preamble: Section, sections: Sequence[Section]) -> str:
    """Return a longtable for each table. Its caption repeats the preamble, so it stands alone."""

    def text(cell: str) -> str:
        return "".join(_LATEX.get(letter, letter) for letter in " ".join(cell.split()))

    def line(cells: Sequence[str]) -> str:
        return " & ".join(re.sub(r"^[-−](?=\d)", "$-$", text(cell)) for cell in cells) + r" \\"

    lines = [r"% Needs \usepackage{booktabs,longtable}"]
    for heading, table, *_ in (section for section in sections if section.table):
        caption = f"{preamble.heading} ({heading})." if heading else preamble.heading
        lines += [
            rf"\begin{{longtable}}{{{'r' * len(table[0])}}}",
            rf"\caption{{{text(' '.join([caption, *preamble.text]))}}} \\",
            *(r"\toprule", line(table[0]), r"\midrule", r"\endhead"),
            *map(line, table[1:]),
            *(r"\bottomrule", r"\end{longtable}", ""),
        ]
    return "\n".join(lines)
