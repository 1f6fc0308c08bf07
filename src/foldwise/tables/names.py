"""Names and labels as people type them: what counts as the same, and what a name suggests."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from foldwise.core.errors import InputError, listing, unknown

ROW_NAMES = "row_name"
INVISIBLE = "\x1b\\[[0-9;]*m|[\x00\u200b\ufeff]"  # terminal colours, padding and zero-width marks
# Text that a spreadsheet would run, unless it is only a number or a sign. It is written after an apostrophe.
FORMULA = r"^\s*[-+=@＝＋－＠]|^[\t\r]"
HARMLESS = r"^\s*([-+]+|[-+][\d.,' \u00a0\u202f]+([eE][-+]?\d+)?%?|(?i:[-+]inf(inity)?))\s*$"
_TIME = re.compile(r"(^| )(date|datetime|timestamp|time|year|yr|day)$")


def unescaped(text: str) -> str:
    """The text without the apostrophe that keeps a spreadsheet from running it."""
    escaped = text.startswith("'") and re.search(FORMULA, text[1:]) and not re.search(HARMLESS, text[1:])
    return text[1:] if escaped else text


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", re.sub(INVISIBLE, "", unescaped(text))).split())


def folded(text: str) -> str:
    return tidy(text).casefold()


def words(name: str) -> list[str]:
    """The lower-case words of a name such as plot_id, decimalLatitude or GPSTime."""
    return re.findall(
        r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name).lower()
    )


def find(name: str, known: Sequence[str]) -> str | None:
    """The known name that a spelling stands for, ignoring case and spacing unless they tell two apart."""
    if name in known:
        return name
    for key in (tidy, folded, lambda text: re.sub(r"[ _.]", "", folded(text))):
        wanted = key(name)
        matches = [candidate for candidate in known if key(candidate) == wanted]
        if len(matches) > 1:
            raise InputError(f"{name!r} could mean {listing(matches)}; spell it exactly as one of them.")
        if matches:
            return matches[0]
    return None


def find_all(names: Iterable[str], known: Sequence[str]) -> dict[str, str]:
    """The known name that each of `names` stands for, leaving out those that have none."""
    exact = set(known)
    matches = {name: name if name in exact else find(name, known) for name in names}
    return {name: match for name, match in matches.items() if match is not None}


def resolve(name: object, known: Sequence[str], *, kind: str = "column") -> str:
    match = find(str(name), known)
    if match is None:
        raise unknown(kind, str(name), known)
    return match


def matching(entry: str, known: Sequence[str]) -> list[str]:
    """The names in a range `first:last`, or that fit a pattern with * or ?. Empty if `entry` is a name."""
    if not re.search(r"[:*?]", entry) or find(entry, known):
        return []
    if ends := _range_ends(entry, known):
        start, end = sorted(map(known.index, ends))
        return list(known[start : end + 1])
    pattern = folded(entry).replace("[", "[[]")  # as in "depth [m]"
    return [name for name in known if fnmatchcase(folded(name), pattern)]


def _range_ends(entry: str, known: Sequence[str]) -> tuple[str, str] | None:
    for colon in re.finditer(":", entry):
        first, last = find(entry[: colon.start()], known), find(entry[colon.end() :], known)
        if first and last:
            return first, last
    return None


def check_no_interaction(entries: Sequence[str], known: Sequence[str]) -> None:
    """Refuse an `a:b` that must be meant as in R, since another of the predictors names `a` or `b` too."""
    ranges = {
        entry: _range_ends(entry, known) for entry in entries if ":" in entry and not find(entry, known)
    }
    if not any(ranges.values()):
        return
    named = Counter(name for entry in entries for name in ranges.get(entry) or [find(entry, known)])
    for entry, ends in ranges.items():
        if ends and ends[0] != ends[1] and max(named[end] for end in ends) > 1:
            raise InputError(
                f"{entry!r} means every column from {ends[0]!r} to {ends[1]!r}, not their interaction. For "
                "that, add a column of their product to the table, or give the model degree=2, which adds "
                "every product and square. For the range, name each column only once."
            )


def distinct(names: Iterable[str], *, taken: Iterable[str] = ()) -> list[str]:
    """The names, with a number after each that repeats an earlier or a `taken` one."""
    wanted = list(names)
    used = set(taken)
    reserved = used | set(wanted)
    result = []
    for name in wanted:
        unique = name
        copy = 1
        while unique in (used if copy == 1 else reserved):
            copy += 1
            unique = f"{name}_{copy}"
        used.add(unique)
        reserved.add(unique)
        result.append(unique)
    return result


def names_a_time(name: str) -> bool:
    return bool(_TIME.search(without_digits(name)))


def without_digits(name: str) -> str:
    return " ".join(words(re.sub(r"\d", " ", name)))


def names_an_identifier(name: str) -> bool:
    parts = words(name)
    marks = {"id", "uid", "uuid", "guid", "fid", "objectid", "rowid", "key", "rownames", "unnamed"}
    return name == ROW_NAMES or bool(parts and {parts[0], parts[-1]} & marks)
