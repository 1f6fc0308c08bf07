"""Which of two labels is the negation of the other, as "absent" is of "present"."""

import re

from foldwise.tables.names import words

_NEGATIVE = re.compile(
    r"no|n|not|non|none|never|without|false|neg|negative|nein|nee|nej|nei|n[aã]o|(non|no|not)detect\w*"
    r"|nil|null|zero|nothing|nd|bdl|lacking|missing|vacant|empty|\w{2,}free"
    r"|(pseudo)?abs(ent|ences?)?|pseudo|ausente|ausencia|background|bg|bkg|controls?|ctrl|placebo|others?"
    r"|un(?!der|if|it)\w{3,}ed"  # unlogged, but not underfed or united
)
_AFFIRMATIVE = re.compile(
    r"yes|ja|oui|true|pos|positive|pres(ente?|ences?|encia)?|detect(ed|ions?)?|cases?|occupied|occurrences?"
    r"|used|found|seen|observed|recorded|confirmed|infected|diseased|affected|success(ful)?"
)
_PREFIX = re.compile(r"(?:un|non|not|no|dis)(?=(\w{3,}))")
# These negate adjectives, and mean something else in "inland", "input" or "aground".
_LATIN_PREFIXES = ("in", "im", "il", "ir", "a", "an", "ab")
_ADJECTIVE = re.compile(r"(?!flammable|valuable)\w{2,}(ive|[ae]nt|ile|[ae]te|ect|ble|al|ure|id|ic|ar|ous)")


def is_negation(label: str, other: str) -> bool:
    """Whether only `other` says "yes" or, where that doesn't settle it, only `label` says "not"."""
    if _says_yes(label, other) != _says_yes(other, label):
        return _says_yes(other, label)
    return _says_not(label, other) and not _says_not(other, label)


def _says_yes(label: str, other: str) -> bool:
    own = set(_words(label)) - set(_words(other))
    return any(map(_AFFIRMATIVE.fullmatch, own)) and not _says_not(label, other)


def _says_not(label: str, other: str) -> bool:
    own, others = _words(label), _words(other)
    # Words in common, as in "negative control" and "positive control", tell nothing.
    return any(
        _NEGATIVE.fullmatch(word)
        or (word == "free" and word != own[0])
        or any(_negates(word, stem) for stem in others)
        for word in own
        if word not in others
    )


def _words(label: str) -> list[str]:
    label = re.sub(r"(?i)n['’]t\b", " not", label)
    label = re.sub(r"(?i)^n[./]d\b", "nd", label)
    return words(re.sub(r"^[-−](?=ve$)|[-−](ve)?$", " negative ", label.strip()))


def _negates(word: str, stem: str) -> bool:
    if word == f"{stem}less":
        return True
    if _ADJECTIVE.fullmatch(stem) and any(word == prefix + stem for prefix in _LATIN_PREFIXES):
        return True
    rest = _PREFIX.match(word)
    # The endings may differ, as in "unburnt" and "burned".
    return rest is not None and rest[1][:4] == stem[:4]
