"""The errors that foldwise raises on purpose. Each message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class FoldwiseError(Exception):
    """A refusal that the user can act on; the command line prints it without a traceback."""

    exit_code = 2


class InputError(FoldwiseError, ValueError):
    """The table, an option or a study's files can't be used as they are."""


class SealError(FoldwiseError):
    """The request would use the test set again, or change which rows it holds."""

    exit_code = 3


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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
