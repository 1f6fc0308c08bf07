"""Words as the user's shell needs them, for commands that are printed to be copied."""

import os
import re
import shlex

_PLAIN_ON_WINDOWS = re.compile(r"[\w./\\:=+-]+")


def quoted(word: str, *, windows: bool = os.name == "nt") -> str:
    """A word quoted for the shell. On Windows the quotes are double, which suit cmd.exe and PowerShell."""
    if not windows:
        return shlex.quote(word)
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    # A doubled quote keeps cmd.exe inside the quotes, where & and > are harmless. Backslashes before one
    # escape it.
    return '"' + re.sub(r'(\\*)("|$)', r"\1\1\2\2", word) + '"'
