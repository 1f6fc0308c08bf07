"""The words of notes on series and their forecasts."""

from collections.abc import Callable, Sequence

from foldwise.core.errors import listing
from foldwise.core.shell import quoted


def _step(step: str, cycles: Sequence[int]) -> str:
    if cycles:
        lengths = " or ".join(map(str, cycles))
        return f"The series have a row for each {step}, and may follow a cycle of {lengths} steps."
    if step == "step":
        return "The times are plain numbers, so no season is looked for; give them as dates if there is one."
    return f"The series have a row for each {step}."


def _could_forecast(step: str, series: str | None, declared: bool) -> str:
    of_series = f" of each {series!r}" if series else ""
    groups = f" --groups {quoted(series)}" if series and not declared else ""
    return (
        f"There is a row for each {step}{of_series}, and these models can't use the target's earlier values. "
        f"To forecast from them, add --horizon N{groups} for 1 to N steps ahead."
    )


def _own_past(names: Sequence[str]) -> str:
    verb = "is" if len(names) == 1 else "are"
    return (
        f"{listing(names)} {verb} made from the target's recent values, which a forecast won't yet know, and "
        f"{verb} left out. Every model gets the past up to its origin."
    )


WORDING: dict[str, Callable[..., str]] = {
    "series-step": _step,
    "could-forecast": _could_forecast,
    "own-past-left-out": _own_past,
    "calendar-left-out": lambda names: (
        f"Left out {listing(names)}, which the date gives; forecasts have their own trend and season."
    ),
    "coords-unused": lambda names: f"Forecasts are for the same places, so {listing(names)} are not used.",
    "folds-of-forecasts": lambda: "There is no fold column, since each row is forecast from several origins.",
    "forecast-origin": lambda origin: f"The forecasts start from the observations up to {origin}.",
    "other-leads": lambda mean: (
        f"These forecasts have a mean lead of {round(mean, 1):g}, so they are checked against the "
        "validation score at the same leads."
    ),
    "season-unseen": lambda count: (
        f"{count:,} of them are for a season, weekday or hour without any observation, so they are guesses, "
        "and have no interval (outside_area)."
    ),
    "observations-wild": lambda count: (
        f"In {count:,} of the series a newer observation is far beyond all that the model learned from. "
        "Check it for a slip; the estimate doesn't hold for those series (outside_area)."
    ),
    "series-stopped": lambda count: (
        f"In {count:,} of the series the last value is long before then, so the estimate doesn't hold for "
        "them (outside_area)."
    ),
}
