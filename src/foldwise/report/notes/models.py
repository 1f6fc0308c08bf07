"""The words of notes on fitting, choosing and storing models."""

from collections.abc import Callable

from foldwise.core.errors import listing

WORDING: dict[str, Callable[..., str]] = {
    "from-built-in": lambda words: words,  # a built-in model's words are in its own file
    "weights-ignored": lambda model: f"{model} takes no weights, so they apply only to its scores.",
    "efforts-unweighted": lambda model: (
        f"{model} takes no weights, so each rate counts alike, whatever its effort."
    ),
    "model-warned": lambda model, message: f"{model} warned: {message.splitlines()[0]}",
    "setting-unordered": lambda model, setting: (
        f"foldwise doesn't know which values of {setting!r} make {model} simpler, so one-se took the grid's "
        "order; list the simplest first."
    ),
    "model-has-code": lambda model, foreign: (
        f"The model {model!r} can't be stored, because a study never stores code and it uses "
        f"{listing(foreign)}. If it is chosen, `foldwise predict` and `foldwise test` will refuse; use "
        "selection.fit() and study.test(selection) in the script that defines it."
    ),
    "model-settings-not-stored": lambda model, settings: (
        f"The model {model!r} can't be stored whole, because a study restores only settings that "
        f"are known to name no file, host or plugin, and not {listing(settings)}. If the fit depends on "
        "that, `foldwise predict` and `foldwise test` will refuse; leave it out, or use selection.fit() in "
        "Python."
    ),
}
