"""Sections as LaTeX that pdfLaTeX compiles, and that fits the text width of a 10 pt article."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence

from simlab.report.sections import Section

# In ems of the tables' type: the page's width, and the room between columns
_PAGE, _PADDING, _SMALL_PAGE, _SMALL_PADDING = 40.0, 0.95, 43.0, 0.63
_WIDEST_LABEL, _WIDEST_HEADER = 14.0, 9.0

_MARKS = {
    "\\": r"\textbackslash{}",
    "^": r"\^{}",
    "~": r"\~{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "–": "--",
    "\u0302": r"\^{}",
}
_MARKS |= {mark: f"\\{mark}" for mark in "&%$#_{}"}
_MATHS = {"−": "-", "≤": r"\le", "≥": r"\ge", "≈": r"\approx", "≠": r"\ne", "∞": r"\infty"}
_MATHS |= {"√": r"\surd", "→": r"\to", "×": r"\times", "·": r"\cdot", "±": r"\pm", "′": "'"}
_MATHS |= {"⌊": r"\lfloor", "⌋": r"\rfloor", "ς": r"\varsigma", "ο": "o", "λ": r"\lambda"}
_MATHS |= {"Λ": r"\Lambda"} | dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True))


@functools.cache
def _letter(letter: str) -> str:
    if letter in _MARKS or letter in _MATHS:
        return _MARKS.get(letter) or f"${_MATHS[letter]}$"
    name, plain = unicodedata.name(letter, ""), unicodedata.normalize("NFKD", letter)
    if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", name):
        return f"$\\{greek[2].lower() if greek[1] == 'SMALL' else greek[2].title()}$"
    if "SUPERSCRIPT" in name or "SUBSCRIPT" in name:
        return f"${'^' if 'SUPER' in name else '_'}{{{plain.replace('−', '-')}}}$"
    return _letter(plain[0]) if name.startswith("GREEK") and plain[0] != letter else letter


def escape(text: str) -> str:
    """Return text that LaTeX prints as it stands."""
    text = re.sub(r"(?<![\w.-])-(?=\.?\d)", "−", unicodedata.normalize("NFC", text))
    return "".join(map(_letter, " ".join(text.split())))


def as_latex(preamble: Section, sections: Sequence[Section]) -> str:
    """Return a longtable for each table, with its notes, and the other sections' paragraphs."""
    lines = [r"% Needs \usepackage{booktabs,longtable}"]
    for section in sections:
        notes = [line for text in section.text for line in (escape(text), "")]
        if not section.table:
            lines += [rf"\paragraph{{{escape(section.heading)}}}"] * bool(section.heading) + notes
            continue
        title = section.heading or preamble.heading
        if preamble.text and section.heading:  # a caption stands alone, so it repeats these
            title = f"{preamble.heading} ({section.heading})."
        caption = escape(section.caption or " ".join([title, *preamble.text]))
        label = rf"\label{{{section.label}}}" * bool(section.label)
        lines += [r"\begingroup\footnotesize\setlength{\tabcolsep}{4pt}"]
        lines += [r"\setlength{\LTcapwidth}{\linewidth}"]
        lines += [*_tables(section, rf"\caption{{{caption}}}{label} \\"), *notes, r"\endgroup", ""]
    return "\n".join(lines)


def _ems(text: str) -> float:
    return sum(
        0.3 if c in " .,()il" else 0.8 if c.isupper() or c in "%−-mw" else 0.51 for c in text
    )


def _tables(section: Section, caption: str) -> Iterator[str]:
    """Yield a table's lines. One that is too wide is set in parts, which each repeat its labels."""
    (header, *body), labels = section.table, section.labels
    groups = section.groups or [""] * len(header)
    header = [name.removeprefix(f"{over}: ") for name, over in zip(header, groups, strict=True)]
    widths, kinds = [], []
    for j, name in enumerate(header):
        cells = max((_ems(line[j]) for line in body), default=0.0)
        most = min(_WIDEST_LABEL, 0.7 * _PAGE / labels) if j < labels else _WIDEST_LABEL
        widths.append(min(max(cells, min(_ems(name), _WIDEST_HEADER)), most))
        kinds.append("l" if j < labels else "r")
        if _ems(name) > widths[j]:
            header[j] = _boxed(name, widths[j], "b", j < labels)
        else:
            header[j] = escape(name)
    parts = _parts(widths, labels, groups)
    if len(parts) > 1 and sum(width + _SMALL_PADDING for width in widths) <= _SMALL_PAGE:
        parts = [[*range(len(header))]]
        yield r"\scriptsize\setlength{\tabcolsep}{2.5pt}"

    def cell(text: str, j: int) -> str:
        wraps = widths[j] > _WIDEST_HEADER / 2 and _ems(text) > widths[j]
        return _boxed(text, widths[j], "t", j < labels) if wraps else escape(text)

    for part in parts:
        head = [r"\toprule", *_spanners([groups[j] for j in part])]
        head += [" & ".join(header[j] for j in part) + r" \\", r"\midrule"]
        if part is not parts[0]:
            yield r"\addtocounter{table}{-1}"  # a longtable takes a number, caption or none
        yield rf"\begin{{longtable}}{{{''.join(kinds[j] for j in part)}}}"
        yield from [caption, *head, r"\endfirsthead"] if part is parts[0] else []
        yield from [*head, r"\endhead", r"\bottomrule", r"\endfoot"]
        yield from (" & ".join(cell(line[j], j) for j in part) + r" \\" for line in body)
        yield r"\end{longtable}"


def _parts(widths: list[float], labels: int, groups: Sequence[str]) -> list[list[int]]:
    """Share the columns evenly among as few parts as fit the page. Each starts with the labels.

    Groups of columns are kept whole, unless one of them is too wide by itself.
    """
    rest, parts = range(labels, len(widths)), [[*range(labels)]]
    grouped = [[*columns] for _, columns in itertools.groupby(rest, groups.__getitem__)]
    for blocks in grouped, [[j] for j in rest]:
        for count in range(1, len(blocks) + 1):
            ends = itertools.pairwise(len(blocks) * part // count for part in range(count + 1))
            parts = [[*itertools.chain(range(labels), *blocks[slice(*span)])] for span in ends]
            if all(sum(widths[j] + _PADDING for j in part) <= _PAGE for part in parts):
                return parts
    return parts


def _boxed(text: str, width: float, edge: str, left: bool) -> str:
    """Wrap text within a width, breaking long names at their dots and underscores."""
    breakable = re.sub(r"(\\_|[.,:])(?=[A-Za-z])", r"\1\\allowbreak{}", escape(text))
    ragged = r"\raggedright" if left else r"\raggedleft"
    return rf"\parbox[{edge}]{{{width:.1f}em}}{{{ragged}\strut {breakable}\strut}}"


def _spanners(groups: Sequence[str]) -> list[str]:
    """Return the line of headings that each stand over several columns, and its rules."""
    cells, rules, first = [], "", 1
    for group, columns in itertools.groupby(groups):
        count = len(list(columns))
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{escape(group)}}}")
        rules += rf"\cmidrule(lr){{{first}-{first + count - 1}}}" * bool(group)
        first += count
    return [" & ".join(cells) + r" \\", rules] if rules else []
