"""The models to compare when the user names none: those that suit the table."""

from foldwise.core.data import Data
from foldwise.models.builtin import why_no_lightgbm
from foldwise.models.model import Model
from foldwise.models.target import are_counts, is_skewed

_KERNEL_MOST_ROWS = 2_000  # its time grows with their cube
_KNN_MOST_ROWS, _KNN_MOST_COLUMNS = 100_000, 10  # it stands in for the kernel, where its search is quick
_GAM_MOST_TERMS, _GAM_MOST_CELLS = 400, 50_000_000
_MOST_NEWTON_WORK = 3e7  # rows x coefficients², for each of an additive model's many steps
_MAXENT_MOST_NUMBERS = 100  # it has a term for each pair
_ROWS_PER_DRIFT_TERM = 4  # kriging's drift has no penalty
_MANY_CLASSES = 10  # boosting grows a tree for each, and a forest only one for all


def default_models(data: Data) -> tuple[dict[str, Model], list[str]]:
    """By name, with a note on any that had to be left out."""
    numbers = len(data.features) - len(data.levels)
    indicators = sum(map(len, data.levels.values()))
    small, terms, notes = len(data) <= _KERNEL_MOST_ROWS, 7 * numbers + indicators, []
    trees = "forest" if small and len(data.classes) > _MANY_CLASSES else "lightgbm"
    if trees == "lightgbm" and (reason := why_no_lightgbm()):
        trees = "boosting"
        notes.append(f"lightgbm was left out, and the slower boosting stands in for it, because {reason}")
    narrow = terms <= _GAM_MOST_TERMS and terms * len(data) <= _GAM_MOST_CELLS
    if data.kind.balances_classes:  # no baseline, since a flat map helps nobody; the verdict still has one
        models = {"maxent": Model("maxent")} if numbers <= _MAXENT_MOST_NUMBERS else {}
        models |= {"forest": Model("forest"), "extra trees": Model("forest", grid={"extra_trees": [True]})}
        return models | {name: Model(name) for name in ("gam" if narrow else "logistic", trees)}, notes
    counts = not data.classes and are_counts(data.y)
    newton = len(data) * (terms * max(1, len(data.classes) - 1)) ** 2 <= _MOST_NEWTON_WORK
    curves = numbers > 0 or data.time is not None or data.coords is not None
    suits = {
        "logistic" if data.classes else "ridge": True,
        "poisson": counts and numbers + indicators < len(data) / 2,
        "pls": numbers > max(50, len(data) / 10) and len(data.classes) <= 2,
        "gam": curves and narrow and (newton or not data.classes),
        "kernel": small,
        "knn": not small and len(data) <= _KNN_MOST_ROWS and numbers + indicators <= _KNN_MOST_COLUMNS,
        trees: True,
    }
    models = {"baseline": Model("baseline")}
    for name in filter(suits.__getitem__, suits):
        grid = _roles_to_try(data, quick=name not in ("kernel", "knn", trees))
        if name == "gam" and counts and not newton:
            grid["loss"] = ["squared_error"]
        models[name] = Model(name, grid=grid | {"weights": ["distance"]} if name == "knn" else grid)
    if small and data.coords is not None and not data.classes:
        drift = {} if numbers + indicators <= len(data) / _ROWS_PER_DRIFT_TERM else {"drift": [False]}
        models["kriging"] = Model("kriging", grid=drift)
        if is_skewed(data.y):
            models["log kriging"] = Model("kriging", grid=drift, transform="log")
    return models, notes


def _roles_to_try(data: Data, *, quick: bool) -> dict[str, list[str | None]]:
    """With and without time and place. Only quick models also try each of the two alone."""
    roles = [role for role in ("time", "coords") if getattr(data, role) is not None]
    if not roles:
        return {}
    alone = roles if quick and len(roles) > 1 else []
    return {"with": [*[None] * bool(data.features), *alone, "+".join(roles)]}
