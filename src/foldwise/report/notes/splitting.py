"""The words of notes on the columns that give a table's test set and folds to other software."""

from collections.abc import Callable

from foldwise.core.errors import counted


def _sets(train: int, test: int, left_out: int, design: str) -> str:
    tested = f"{test:,} test rows ({design})" if test else "no test set"
    words = f"{train:,} training rows and {tested}."
    if left_out:
        words += f" Another {left_out:,} are left out of both."
    return words


WORDING: dict[str, Callable[..., str]] = {
    "test-rows-of-study": lambda path: f"The test rows are those of the study {path!r}.",
    "study-opened": lambda count: f"They have been opened {counted(count, 'time')}.",
    "sets": _sets,
    "folds": lambda description: f"Folds: {description}.",
    "fold-column-per-repeat": lambda repeats: f"There is a fold column for each of the {repeats:,} repeats.",
    "never-validated": lambda count: f"{count:,} training rows are never validated, and have no fold.",
    "split-columns": lambda splits: (
        "`fold` alone doesn't give these splits: use the columns split_1 to "
        f"split_{splits}, which mark each one's train and validation rows."
    ),
    "new-column-renamed": lambda name, new: f"The table has a column {name!r}, so the new one is {new!r}.",
}
