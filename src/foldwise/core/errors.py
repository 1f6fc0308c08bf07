"""The errors that foldwise raises on purpose. Each message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class FoldwiseError(Exception):
    """A refusal that the user can act on; the command line prints it without a traceback.

    Catch it to handle any refusal, whether an `InputError` or a `SealError`.

    Examples:
        >>> import foldwise as fw
        >>> try:
        ...     fw.KFold(1)
        ... except fw.FoldwiseError as refusal:
        ...     print(refusal)
        k must be a whole number of at least 2, but it is 1.
    """

    exit_code = 2


class InputError(FoldwiseError, ValueError):
    """The table, an option or a study's files can't be used as they are.

    Catch it to pass over a bad table in a batch, or to show its remedy. It is also a `ValueError`.

    Examples:
        >>> import foldwise as fw
        >>> try:
        ...     fw.Dataset("examples/kelp.csv", target="statos")
        ... except fw.InputError as refusal:
        ...     print(refusal)
        There is no column 'statos'; did you mean 'status'?
    """


class SealError(FoldwiseError):
    """The request would use the test set again, or change which rows it holds.

    Catch it where a script may test a second model. The study is left as it was.

    Examples:
        >>> import foldwise as fw
        >>> kelp = fw.Dataset("examples/kelp.csv", target="status")
        >>> study = fw.Study(kelp)
        >>> final = study.test(study.evaluate(["logistic"]).select())
        >>> try:
        ...     study.test(study.evaluate(["knn:k=5"]).select())
        ... except fw.SealError:
        ...     print("refused; opened", study.opened)
        refused; opened 1
    """

    exit_code = 3


class StorageWarning(UserWarning):
    """A model can be compared, but a study's folder couldn't give it back."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def to_install(extra: str) -> str:
    """How to install an extra. foldwise is on no index, where its name might be someone else's."""
    return f'in the folder that foldwise was installed from, run pip install ".[{extra}]"'


def listing(names: Iterable[object], *, most: int = 8) -> str:
    """Quote names for a message, cutting a long list short."""
    quoted = [repr(str(name)) for name in names]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that doesn't exist, with the nearest one that does."""
    by_folded = {option.casefold(): option for option in known}
    close = get_close_matches(name.casefold(), by_folded, n=1)
    if close:
        return InputError(f"There is no {kind} {name!r}; did you mean {by_folded[close[0]]!r}?")
    return InputError(f"There is no {kind} {name!r}; choose from {listing(by_folded.values(), most=24)}.")
