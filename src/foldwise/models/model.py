"""A model as the user states it: an estimator, a grid and the columns that it uses."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

import numpy as np

from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.limits import CANDIDATES
from foldwise.models.formulas.formula import Formula, read_formula

Grid = Mapping[str, Iterable[Any]]


@dataclass(frozen=True, eq=False)
class Model:
    """One family of candidates: an estimator, with a candidate for each combination in `grid`.

    Use it to tune an estimator, or to give it its own predictors, a log scale or an effort. With none of
    those, pass the estimator or the built-in name itself.

    Args:
        estimator: A scikit-learn estimator or pipeline, run exactly as given, or the name of a built-in
            model, which brings its own imputing, encoding, scaling and grid.
        grid: Values to try, or a list of such grids. Keys are scikit-learn's (`step__param`) or the bare
            name for the last step. The key `features` tries sets of predictors.
        features: The predictors that this model uses; by default, all of them.
        transform: Fit the target on a log scale. Predictions are turned back, and scored on its own scale.
        offset: A column of effort (hours, area, trap nights). The model is fitted to the rate, weighted by
            effort, which for Poisson regression is the usual offset of log(effort).
        scale: Whether a built-in model standardises its numeric predictors.
        formula: A built-in model's terms, as R writes them after the ~: "elev*forest + (1|site)".
        select: "forward" has a built-in model choose among its predictors, anew in each training set.

    Examples:
        >>> Model("knn", grid={"k": range(1, 51)}, features=["temp_anomaly"]).features
        ('temp_anomaly',)
    """

    estimator: Any
    _: KW_ONLY
    grid: Grid | Sequence[Grid] | None = None
    features: Sequence[str] | None = None
    transform: Literal["log", "log1p"] | None = None
    offset: str | None = None
    scale: bool = True
    formula: str | None = None
    select: Literal["forward"] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.estimator, type):
            name = self.estimator.__name__
            raise InputError(f"{name} is a class, not an estimator; write {name}() instead.")
        if not (self.built_in or hasattr(self.estimator, "fit")):
            raise InputError(
                f"{self.estimator!r} is not a model; give a scikit-learn estimator or a built-in model's "
                "name."
            )
        if self.formula is not None:
            self._take_formula()
        if self.select is not None:
            self._check_select()
        if self.transform not in (None, "log", "log1p"):
            raise InputError(f"There is no transform {self.transform!r}; choose 'log' or 'log1p'.")
        if self.transform and self.offset:
            raise InputError(
                "A model can't have both a transform and an offset; use 'poisson' with the offset."
            )
        if not (self.scale or self.built_in):
            raise InputError("scale=False is for built-in models; leave the scaler out of your own pipeline.")
        if self.features is not None:
            object.__setattr__(self, "features", feature_set(self.features))
        grids = [self.grid or {}] if self.grid is None or isinstance(self.grid, Mapping) else self.grid
        listed = [{key: _values(key, values) for key, values in grid.items()} for grid in grids]
        object.__setattr__(self, "grid", listed or [{}])
        stated = {key for grid in listed for key in grid}
        if self.formula is not None and (clashing := stated & {"features", "with", "degree"}):
            raise InputError(f"A formula states all of a model's terms; leave out {min(clashing)}=.")

    def _check_select(self) -> None:
        if self.select != "forward":
            raise InputError(f"There is no select={self.select}; write select=forward.")
        if not self.built_in:
            raise InputError("select='forward' is for built-in models; put a selector in your own pipeline.")
        if self.formula is not None:
            raise InputError(
                "A formula states all of a model's terms; leave out select=, or list the predictors to "
                "choose from, as in ridge:select=forward,features=elev,forest."
            )

    def _take_formula(self) -> None:
        """Read the formula, and keep it in one spelling. Its offset becomes the model's."""
        if not self.built_in or not isinstance(self.formula, str):
            raise InputError("A formula is text, and is for a built-in model, as in 'poisson ~ elev*forest'.")
        formula = read_formula(self.formula.strip().removeprefix("~"))
        if self.features is not None:
            raise InputError("A formula states all of a model's terms; leave out features=.")
        if formula.effort and self.offset not in (None, formula.effort):
            raise InputError(f"The model has the offsets {self.offset!r} and {formula.effort!r}; give one.")
        object.__setattr__(self, "formula", str(formula.tree))
        object.__setattr__(self, "offset", self.offset or formula.effort)

    @property
    def terms(self) -> Formula | None:
        """Its formula, multiplied out."""
        return None if self.formula is None else read_formula(self.formula)

    def limited_to(self, features: Sequence[str]) -> "Model":
        """The model with only these predictors, unless a formula names its own."""
        return self if self.formula is not None else replace(self, features=features or None)

    def within(self, features: Sequence[str]) -> "Model":
        """The model with only these predictors. A formula loses the terms that read any other."""
        if self.terms is None or set(self.terms.columns) <= set(features):
            return self.limited_to(features)
        return replace(self, formula=self.terms.within(features))

    @property
    def built_in(self) -> bool:
        return isinstance(self.estimator, str)

    @property
    def grids(self) -> list[dict[str, list[Any]]]:
        assert isinstance(self.grid, list)
        return self.grid

    def predictors(self, data: Data) -> tuple[str, ...]:
        """The predictors that the model names, or else all of the table's but its effort."""
        if self.terms is not None:
            return self.terms.columns
        return tuple(self.features or (name for name in data.features if name != self.offset))


def feature_set(names: str | Iterable[str]) -> tuple[str, ...]:
    features = (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))
    if not features:
        raise InputError("A model needs at least one predictor; use the 'baseline' model for none.")
    return features


def _values(key: str, values: Any) -> list[Any]:
    if isinstance(values, range):
        CANDIDATES.check(len(values), subject=f"The grid for {key!r}")
    several = (
        isinstance(values, Iterable) and not isinstance(values, str | Mapping) and not hasattr(values, "fit")
    )
    listed = values.tolist() if isinstance(values, np.ndarray) else list(values) if several else [values]
    if not listed:
        raise InputError(f"The grid has no values for {key!r}; give at least one.")
    return [feature_set(names) for names in listed] if key == "features" else listed
