"""Joining text into sentences."""


def capital(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:]


def sentence(phrase: str) -> str:
    return capital(phrase).rstrip(".") + "."


def joined(phrases: list[str]) -> str:
    """Phrases as a list in a sentence, as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))
