"""A result in the terminal. Everything is printed as `Text`, so users' words are never read as markup."""

from collections.abc import Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text

from foldwise.core.printable import plain
from foldwise.report import tables, text
from foldwise.report.effects import effects_table, models_table
from foldwise.report.error_matrix import error_table
from foldwise.report.forward import forward_table
from foldwise.results.result import Result

_WIDEST = 100
_MOST_SUBGROUPS = 6
_MOST_TERMS = 10
_MOST_CLASSES = 8


def show(result: Result, console: Console, next_steps: Sequence[str] = ()) -> None:
    """Print a selection. The answer comes near the end, which is what stays on the screen."""
    _print(console, _text(text.subject(result), "bold"))
    for line in (text.rows(result), text.folds(result)):
        _print(console, _text(line))
    for line in result["notes"]:
        _print(console, _text(line, "dim"))
    _table(console, models_table(result))
    _indented(console, text.failures(result), "yellow")
    _table(console, tables.scores(result, brief=True))
    _indented(console, text.insights(result), "dim")
    _table(console, forward_table(result, most=2 * _MOST_TERMS))
    _table(console, tables.coefficients(result, most=_MOST_TERMS))
    _table(console, effects_table(result, result.get("effects"), most=2 * _MOST_TERMS))
    for table in tables.scores_by(result, most=_MOST_SUBGROUPS):
        _table(console, table)
    _table(console, tables.wins(result, most=5))
    _table(console, error_table(result, most=_MOST_CLASSES))
    _answer(console, result, in_full=True)
    _close(console, result, next_steps)


def show_test(result: Result, console: Console, next_steps: Sequence[str] = ()) -> None:
    """A tested selection, in short."""
    _print(console, _text(text.subject(result), "bold"))
    _table(console, tables.scores(result, brief=True))
    _table(console, error_table(result, most=_MOST_CLASSES))
    _answer(console, result, in_full=False)
    _close(console, result, next_steps)


def show_table(table: tables.TextTable, console: Console) -> None:
    """One table by itself."""
    _table(console, table)


def _answer(console: Console, result: Result, *, in_full: bool) -> None:
    name = _text(result["selected"]["name"], "bold")
    entries = {
        "Chosen": [Text.assemble(name, ", ", _text(text.choice(result)))],
        "Expect": [_text(text.expectation(result), "bold")],
    }
    if in_full:
        entries["Expect"] += map(_text, text.qualifications(result))
    if test := result["test"]:
        entries["Test"] = [
            _text(text.test_score(result, test), "bold"),
            *map(_text, text.test_remarks(result, test)),
        ]
    if warning := text.seal_warning(result):
        entries["Seal"] = [_text(warning, "yellow")]
    console.print()
    for label, lines in entries.items():
        _labelled(console, Text(label, "bold cyan"), lines)


def _close(console: Console, result: Result, next_steps: Sequence[str]) -> None:
    for finding in result["findings"]:
        console.print()
        message = Text.assemble(_text(finding["message"]), " ", _text(f"[{finding['code']}]", "dim"))
        _labelled(console, Text("Check", "bold yellow"), [message, _text(finding["remedy"])])
    if next_steps:
        console.print()
    for position, command in enumerate(next_steps):
        # Not wrapped, so that it can be copied.
        label = Text(f"{'' if position else 'Next':8}", "bold cyan")
        console.print(Text.assemble(label, _text(command)), soft_wrap=True)


def _labelled(console: Console, label: Text, lines: list[Text]) -> None:
    grid = Grid.grid()
    grid.add_column(width=8)
    grid.add_column(overflow="fold")
    grid.add_row(label, Text("\n").join(lines))
    _print(console, grid)


def _table(console: Console, table: tables.TextTable | None) -> None:
    if table is None:
        return
    grid = Grid(box=None, padding=(0, 0, 0, 2), header_style="dim")
    for position, column in enumerate(table.columns):
        grid.add_column(
            _text(column), justify="left" if position in table.words else "right", overflow="fold"
        )
    for position, row in enumerate(table.rows):
        grid.add_row(*map(_text, row), style="bold green" if position == table.marked else None)
    console.print()
    _print(console, _text(table.heading))
    _print(console, grid)
    _indented(console, [table.note], "dim")


def _indented(console: Console, lines: list[str], style: str) -> None:
    for line in filter(None, lines):
        _print(console, Padding(_text(line, style), (0, 0, 0, 2)))


def _print(console: Console, content: Text | Grid | Padding) -> None:
    """Print at a readable width, without the trailing spaces that rich pads cells with."""
    for segments in console.render_lines(content, console.options.update_width(min(console.width, _WIDEST))):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        console.print(line, soft_wrap=True)


def _text(words: str, style: str = "") -> Text:
    return Text(plain(words), style)
