"""The words of notes on how a file's layout and cells were read."""

from collections.abc import Callable

from foldwise.core.errors import counted, listing
from foldwise.tables.options import SEPARATORS, option

_FIRST = {"dmy": "day", "mdy": "month", "ymd": "year"}
_PERIODS = {"m": "months", "w": "ISO weeks", "q": "quarters", "d": "days"}  # by a layout's last letter

WORDING: dict[str, Callable[..., str]] = {
    "encoding-guessed": lambda encoding, word: (
        f"The text was read as {encoding}; if {word!r} is misspelled, name another encoding, "
        f"as in {option('encoding', 'cp1250')}."
    ),
    "separator": lambda separator: f"Cells are separated by {SEPARATORS.get(separator, repr(separator))}.",
    "decimal-comma": lambda: "Numbers have a decimal comma.",
    "sheet-chosen": lambda sheet, others: (
        f"Read sheet {sheet!r}; {option('sheet')} chooses another: {listing(others)}."
    ),
    "no-header": lambda: "No row names the columns, so they are column_1, column_2 and so on.",
    "header-row": lambda row: f"The column names are in row {row}; the rows above it were skipped.",
    "row-names": lambda first: (
        f"The rows have one cell more than there are names, so they start with row names and then {first!r}."
    ),
    "units-row": lambda row: f"Row {row} holds units, and was skipped.",
    "labels-row": lambda row: f"Row {row} holds labels, and was skipped.",
    "summary-row": lambda row: f"Row {row} is a summary, and was skipped.",
    "footnotes-skipped": lambda count: f"Skipped {counted(count, 'row')} of notes below the table.",
    "remarks-skipped": lambda example: f"Remarks after the last column, such as {example!r}, were skipped.",
    "column-renamed": lambda old, new: f"A second column named {old!r} is called {new!r}.",
    "numbers-as-dates": lambda name: f"The numbers in {name!r} were read as dates.",
    "numbers-as-periods": lambda name, layout: (
        f"The numbers in {name!r} were read as years and {_PERIODS.get(layout[-1], 'their fractions')}."
    ),
    "order-not-read": lambda names: (
        f"The categories in {listing(names)} have an order, which is read only if pyarrow is installed."
    ),
    "maybe-day-numbers": lambda name: (
        f"{name!r} is read as amounts; if it holds a spreadsheet's day numbers, "
        "put the word date in its name."
    ),
    "in-columns": lambda statement, names: f"{statement} in {', '.join(map(repr, names))}.",
    # The statements that "in-columns" completes.
    "missing-code": lambda text: f"{text} is a missing value",
    "left-off-numbers": lambda text: f"{text!r} was left off the numbers",
    "decimal-degrees": lambda: "Minutes, seconds and hemispheres became decimal degrees",
    "hemisphere": lambda letter: f"Degrees without a sign are {letter}",
    "signs-from-column": lambda source: f"{source!r} gives the hemisphere of the degrees",
    "thousands-mark": lambda mark: f"{mark!r} separates thousands",
    "spellings-merged": lambda rare, usual: f"Spellings such as {rare!r} and {usual!r} count as one label",
    "date-order": lambda order: f"Dates have the {_FIRST[order]} first",
    "two-digit-years": lambda first_year: f"Two-digit years stand for {first_year} to {first_year + 99}",
}
