"""What every command returns: its numbers, the same in words and tables, and a figure."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from markupsafe import Markup
from rich.cells import cell_len, set_cell_size

from simlab.checks import SimlabError, choose, printable
from simlab.digests import digest
from simlab.plot.slide import Slide, make_figure, render, without_words
from simlab.report import documents, html, latex, markdown, terminal
from simlab.report.files import Folder, safe_name
from simlab.report.sections import Listing, Section, abridged

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A report holds each row that it lists as a dict: a kilobyte, and 200 bytes for each further value.
MAX_LISTED, MAX_LISTED_CELLS = 10**6, 10**7
_MOST_PUBLISHED = 1000  # of a listing's rows, in Markdown and LaTeX

Content = Callable[[], Iterable[bytes]]  # a file, made only when it is written


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Report:
    """The result of `run`, `fit`, `stress`, `retest` or a study.

    Each command has a subclass, whose own fields are its numbers and the keys of its JSON.
    `print` gives the tables, and a notebook shows the figure too.

    Attributes:
        kind: The command, such as "fit".
        source: The name of the file that was analysed, if there was one.
        title: The finding, in a sentence over the figure.
        footer: The settings, under the figure.
        preamble: A heading and words that go before everything, in place of the title.
        sections: The words and tables.
        rows: What the CSV holds.
        draw: Paints the figure, if there is one.
        further: More figures, by the end of their files' names.
        attachments: More files to save, by the end of their names.
        for_papers: Whether `save` writes Markdown and LaTeX too.

    Example:
        >>> report = simlab.fit("test-scores", "`Test Score` ~ Aptitude")
        >>> round(report.r2, 3)
        0.037
        >>> paths = report.save("results", format="pdf", html=True)
    """

    kind: str
    source: str = ""
    title: str = ""
    footer: str = ""
    preamble: Section | None = None
    sections: Sequence[Section]
    rows: Sequence[Mapping[str, Any]]
    draw: Callable[[Slide], None] | None = None
    further: Mapping[str, Callable[[], "Figure"]] = field(default_factory=dict)
    attachments: Mapping[str, Content] = field(default_factory=dict)
    for_papers: bool = False

    def __post_init__(self) -> None:
        # There may be a great many rows, so they are made plain once and `results` not at all.
        given = self.rows
        rows = given if given is getattr(self, "results", None) else documents.plain(given)
        object.__setattr__(self, "rows", rows)
        for fact in self._facts():
            if fact.name != "results":
                value = getattr(self, fact.name)
                value = rows if value is given else documents.plain(value)
                object.__setattr__(self, fact.name, value)

    @classmethod
    def _facts(cls) -> list[dataclasses.Field[Any]]:
        return [fact for fact in dataclasses.fields(cls) if fact.name not in Report.__annotations__]

    @property
    def facts(self) -> dict[str, Any]:
        """What `--json` prints: the subclass's fields, less optional ones that are None."""
        return {
            fact.name: value
            for fact in self._facts()
            if (value := getattr(self, fact.name)) is not None or fact.default is not None
        }

    def figure(self, *, bare: bool = False) -> "Figure":
        """Return the figure, as Matplotlib's, and if `bare` without its title and footer."""
        return without_words(self._figure()) if bare else self._figure()

    def _figure(self) -> "Figure":
        if not self.draw:
            raise SimlabError(f"A {self.kind} report has no figure. Print it, or save it.")
        return make_figure(self.title, byline(self.kind, self.footer), self.draw)

    def __repr__(self) -> str:
        return terminal.as_text(filter(None, [self.preamble, *self.sections]))

    def show(self) -> None:
        """Print the report as its command does, with prose wrapped to fit a terminal."""
        terminal.show(filter(None, [self.preamble, *self.sections]))

    def _repr_html_(self) -> str:
        return str(self._content(abridged(self.sections)))

    def to_json(self) -> str:
        """Return `facts` as strict JSON, with null for what is undefined."""
        return documents.as_json(self.facts)

    def to_csv(self) -> str:
        """Return `rows` as CSV, with a column for each part of a condition."""
        return b"".join(documents.csv_parts([self.rows])).decode()

    def to_markdown(self) -> str:
        """Return the words and tables as Markdown."""
        return markdown.as_markdown(self._opening(), self._published())

    def to_latex(self) -> str:
        """Return the tables as LaTeX, for the packages booktabs and longtable."""
        return latex.as_latex(self._opening(), self._published())

    def to_html(self) -> str:
        """Return one web page, with the figures in it, that needs no other file."""
        heading = self._opening().heading
        top = html.tag("p", byline(self.kind, self.source), class_="note"), html.tag("h1", heading)
        return html.page(heading, *top, self._content(self.sections))

    def save(
        self,
        out: str | Path = "figures",
        *,
        format: str | None = "png",
        html: bool = False,
        bare: bool = False,
    ) -> list[Path]:
        """Save the figure, the CSV table and the JSON record, and return their paths.

        Only the same work's own, unedited files are ever replaced. If anything else has the name,
        the new files get a number after theirs.

        Args:
            out: The folder, which is made if need be.
            format: The figure's: "png", "svg" or "pdf", or None for no figure.
            html: Whether to save a web page too.
            bare: Whether to leave the title and footer off the figures, for a paper.
        """
        format = format and choose("format", format, ("png", "svg", "pdf"))
        texts: dict[str, Callable[[], str]] = {
            ".csv": self.to_csv,
            ".json": lambda: documents.as_json(self._record() | {"files": [*map(str, paths)]}),
        }
        if self.for_papers:
            texts |= {".md": self.to_markdown, ".tex": self.to_latex}
        files: dict[str, Content] = {
            suffix: functools.partial(_encoded, text) for suffix, text in texts.items()
        }
        for name, figure in self._figures().items() if format else ():
            files[f"{name}.{format}"] = functools.partial(_drawn, figure, str(format), bare)
        if html:
            files[".html"] = functools.partial(_encoded, self.to_html)
        files |= self.attachments

        stem, job = self._name()
        folder = Folder(out, job)
        stem = folder.free_stem(stem, files)
        figure_first = sorted(files, key=lambda suffix: suffix != f".{format}")
        paths = [folder.path / (stem + suffix) for suffix in figure_first]
        for suffix, content in files.items():  # the numbers first, to outlive a figure that fails
            folder.write(stem + suffix, content())
        return paths

    def _name(self) -> tuple[str, str]:
        """Return the files' stem, and what tells this work from any other."""
        content = digest(self.to_csv(), documents.as_json(self._numbers()), self.footer)
        parts = [self.kind, safe_name(PurePath(self.source).stem), content[:8]]
        return "_".join(filter(None, parts)), content

    def _numbers(self) -> dict[str, Any]:
        """Return the facts, without the results that the CSV holds."""
        return {name: value for name, value in self.facts.items() if name != "results"}

    def _record(self) -> dict[str, Any]:
        return documents.versions() | {"source": self.source or None} | self._numbers()

    def _figures(self) -> dict[str, Callable[[], "Figure"]]:
        further = {f"_{name}": figure for name, figure in self.further.items()}
        return ({"": self.figure} if self.draw else {}) | further

    def _opening(self) -> Section:
        return self.preamble or Section(self.title or byline(self.kind))

    def _published(self) -> list[Section]:
        """Return the sections for a paper: any laid out for it, or else all, with listings cut."""
        return [section for section in self.sections if section.caption] or [
            abridged([section._replace(shown=_MOST_PUBLISHED)])[0]
            if isinstance(section.table, Listing)
            else section
            for section in self.sections
        ]

    def _content(self, sections: Sequence[Section]) -> Markup:
        pictures = (html.picture(figure(), self.title) for figure in self._figures().values())
        words = (html.tag("p", text) for text in self._opening().text)
        return html.join([*words, *pictures, *map(html.section, sections)])


def _encoded(text: Callable[[], str]) -> Iterable[bytes]:
    yield text().encode()


def _drawn(figure: Callable[[], "Figure"], format: str, bare: bool) -> Iterable[bytes]:
    yield render(without_words(figure()) if bare else figure(), format)


def byline(kind: str, details: str = "") -> str:
    """Return the line that says which command made a figure or page, and from what."""
    return "  ·  ".join(filter(None, [f"simlab {kind}", details]))


def source_name(data: object) -> str:
    """Return the name of the file that `data` stands for, or "" if it is held in memory."""
    if not isinstance(data, str | PurePath):
        return ""
    return "stdin" if data == "-" else PurePath(data).name


def check_listable(rows: int, columns: int, what: str) -> None:
    """Refuse more rows of `what` than a report can hold."""
    if rows > (most := min(MAX_LISTED, MAX_LISTED_CELLS // max(columns, 1))):
        raise SimlabError(
            f"The limit is {most:,} {what}, not {rows:,}, since the report lists each one. "
            "Use fewer rows."
        )


def short(text: str, most: int = 34) -> str:
    """Cut a user's name to the length that a figure has room for."""
    text = printable(text)
    return text if cell_len(text) <= most else set_cell_size(text, most - 1) + "…"
