"""Candidates: one point of a Model's grid, which fits and predicts on `Data`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Floats
from foldwise.data import Data
from foldwise.errors import InputError
from foldwise.folds import Layout
from foldwise.models import builtin, coefficients, estimators, fitting, target
from foldwise.models.coefficients import Equation
from foldwise.models.estimators import Traits
from foldwise.models.model import Model
from foldwise.models.recipe import from_recipe, to_recipe
from foldwise.models.simplicity import complexity
from foldwise.models.variants import Variants
from foldwise.models.warned import collecting_warnings, diverting_warnings
from foldwise.predictions import Predictions

_EQUATION_ROWS = 5_000


@dataclass(frozen=True, eq=False)
class Candidate:
    """One fully specified way to fit: an estimator, its settings and its predictors."""

    model: str  # the name that its Model was given
    params: Mapping[str, Any]  # under the grid's own keys
    source: Model
    estimator: Any  # unfitted, and shared with the candidates that can run in one batch
    settings: Mapping[str, Any]  # `params` under scikit-learn's keys
    features: tuple[str, ...]
    by_name: bool  # whether the estimator is given a frame with named columns
    complexity: tuple[float, ...]
    variant: Any  # `estimator` with the settings that aren't numbers, which may swap a step or a loss
    traits: Traits  # of the variant
    config: Mapping[str, Any]  # scikit-learn's global settings that change its fit; empty at their defaults

    @property
    def name(self) -> str:
        stated = ", ".join(f"{key}={_shown(key, value)}" for key, value in self.params.items())
        return f"{self.model} ({stated})" if stated else self.model

    @property
    def family(self) -> str:
        return self.traits.family

    @property
    def effort(self) -> str | None:
        """The name of its column of effort."""
        return self.source.offset

    @property
    def reads(self) -> frozenset[str]:
        """What it is fitted with besides predictors and target: "weights" (if the table has them), "effort",
        "groups", "time" or "coords".
        """
        return self.reads_to_predict | ({"weights"} if self.traits.weights else set())

    @property
    def reads_to_predict(self) -> frozenset[str]:
        """Those of `reads` that new rows must bring."""
        return frozenset(["effort"] if self.effort else [])

    @property
    def is_random(self) -> bool:
        """Whether the seed can change its fit."""
        return estimators.is_random(self.build(None))

    @property
    def is_plain_baseline(self) -> bool:
        """Whether it is the built-in baseline as it comes, with or without effort."""
        return self.source.estimator == "baseline" and not (self.settings or self.source.transform)

    @property
    def has_equation(self) -> bool:
        """Whether a fit may have an `equation`."""
        return estimators.has_equation(self.variant)

    @property
    def slow_to_predict(self) -> bool:
        """As neighbours and kernels are."""
        return self.family not in ("baseline", "linear", "ensemble")

    @property
    def plain_params(self) -> dict[str, Any]:
        """`params` as strict JSON values."""
        return {key: _plain(value) for key, value in self.params.items()}

    def build(self, seed: int | None) -> Any:
        """A new, unfitted estimator with its settings. `seed` seeds the parts that the user left unseeded."""
        return fitting.build(self.estimator, self.settings, seed)

    def fit(self, data: Data, seed: int | None) -> "FittedCandidate":
        y, weights = self.target(data)
        X = self.inputs(_predictors(self, data), data)
        with _running(self, "be fitted to these rows"):
            estimator = fitting.fit(self.build(seed), X, y, weights)
        coding = replace(data, columns={}).take(np.arange(0)).keep(self.features)
        return FittedCandidate(self, estimator, coding)

    def inputs(self, X: Floats, coding: Data) -> Any:
        """Rows of its predictors, in the form that its estimator takes."""
        return coding.framing.restore(X, self.features, coding.levels) if self.by_name else X

    def labels(self, data: Data) -> NDArray[Any] | None:
        """The classes as the estimator knows them. A user's sees the labels, which its settings may name."""
        if not data.classes:
            return None
        return np.arange(len(data.classes)) if self.source.built_in else np.array(data.classes)

    def target(self, data: Data) -> tuple[NDArray[Any], Floats | None]:
        """The target and weights that its estimator is given."""
        y, weights = target.fitted_target(self.source, data)
        labels = self.labels(data)
        return y if labels is None else labels[y], weights

    def effort_in(self, data: Data) -> Floats | None:
        """Each row's effort, checked."""
        return target.effort_of(self.source, data)

    def restore(self, predictions: Predictions, data: Data) -> None:
        """Put its estimator's predictions for rows of `data` on the target's own scale, in place."""
        effort = self.effort_in(data)
        rows = predictions.layout.rows
        target.restore(self.source, predictions.predicted, None if effort is None else effort[rows])

    def within(self, data: Data) -> "Candidate":
        """The same candidate, using those of its predictors that `data` has."""
        kept = tuple(name for name in self.features if name in data.features)
        if kept == self.features:
            return self
        grid = {key: [value] for key, value in self.params.items() if key != "features"}
        model = replace(self.source, grid=grid, features=kept)
        return next(expand(self.model, model, model.grids, data, self.config))

    def to_recipe(self) -> dict[str, Any]:
        source = self.source
        return {
            "model": self.model,
            "estimator": to_recipe(source.estimator),
            "params": {key: to_recipe(value) for key, value in self.params.items()},
            "features": list(self.features),
            "transform": source.transform,
            "offset": source.offset,
            "scale": source.scale,
            **({"config": dict(self.config)} if self.config else {}),
        }

    @staticmethod
    def from_recipe(recipe: Mapping[str, Any], data: Data) -> "Candidate":
        model = Model(
            from_recipe(recipe["estimator"]),
            grid={key: [from_recipe(value)] for key, value in recipe["params"].items()},
            features=recipe["features"] or None,
            **{option: recipe[option] for option in ("transform", "offset", "scale")},
        )
        config = {key: value for key, value in recipe.get("config", {}).items() if key == "transform_output"}
        return next(expand(recipe["model"], model, model.grids, data, config))


@dataclass(frozen=True, eq=False)
class FittedCandidate:
    """A candidate after fitting."""

    candidate: Candidate
    estimator: Any
    coding: Data  # no rows: the predictors, levels, classes and framing of those that it was fitted to

    def predict(self, data: Data) -> Predictions:
        """One line of predictions, for rows whose categories are coded as in training. `y` is not read."""
        candidate = self.candidate
        X = candidate.inputs(_predictors(candidate, data), self.coding)
        with _running(candidate, "predict these rows"):
            answer = fitting.predict(self.estimator, X, candidate.labels(self.coding))
        arrays = {name: each[None].copy() for name, each in answer._asdict().items() if each is not None}
        predictions = Predictions(layout=Layout.of([np.arange(len(data.X))]), **arrays)
        candidate.restore(predictions, data)
        return predictions

    def equation(self, data: Data) -> Equation | None:
        """Its equation in the original units, read with the rows that it was fitted to; None unless linear.

        For two classes it is that of the second, as in scikit-learn.
        """
        candidate, coding = self.candidate, self.coding
        if not candidate.has_equation:
            return None
        X = data.X if coding.levels else data.X[:_EQUATION_ROWS]  # every level must appear
        with _running(candidate, "give its equation"):
            found = coefficients.equation(
                self.estimator,
                X[:, data.positions(candidate.features)],
                candidate.features,
                coding.levels,
                lambda rows: candidate.inputs(rows, coding),
            )
        if found is None:
            return None
        plain = "decision" if coding.classes else candidate.source.transform or "identity"
        link = estimators.link_of(self.estimator) or plain
        return replace(found, link="softmax" if link == "logit" and found.values.shape[1] > 1 else link)


def _predictors(candidate: Candidate, data: Data) -> Floats:
    """A copy, since a step with copy=False would overwrite the table."""
    if candidate.features == data.features:
        return data.X.copy(order="K")
    return data.X[:, data.positions(candidate.features)]


@contextmanager
def _running(candidate: Candidate, action: str) -> Iterator[None]:
    """An estimator's failure is a message, and its warnings were reported with the folds' fits."""
    from sklearn import config_context

    output = candidate.config.get("transform_output", "default")
    try:
        with diverting_warnings, collecting_warnings(), config_context(transform_output=output):
            yield
    except (ValueError, TypeError, ArithmeticError) as error:
        raise InputError(
            f"{candidate.name} can't {action}, so mend them or the model; "
            f"it stopped with: {fitting.reason_of(error)}"
        ) from error


def expand(
    name: str, model: Model, grids: list[dict[str, list[Any]]], data: Data, config: Mapping[str, Any]
) -> Iterator[Candidate]:
    """A candidate for each point of the grids."""
    aliases = builtin.built_in(model.estimator, data.task).aliases if model.built_in else {}
    config = {} if model.built_in else config
    constant = model.estimator == "baseline" or estimators.is_constant(model.estimator)
    variants: dict[tuple[str, ...], Variants] = {}
    for grid in grids:
        keys = [key for key in grid if key != "features"]
        for features in map(tuple, grid.get("features", [model.predictors(data)])):
            if constant:
                features = ()
            elif not len(data.positions(features)):
                raise InputError(f"The model {name!r} has no predictors; name some with `features`.")
            categorical = any(feature in data.levels for feature in features)
            shape = features if categorical else ()  # all-numeric sets can share one pipeline, and one batch
            if shape not in variants:
                variants[shape] = Variants(name, _estimator(model, data, features), aliases)
            for values in product(*(grid[key] for key in keys)):
                params = dict(zip(keys, values, strict=True))
                settings, variant = variants[shape].resolve(params)
                _check_task(name, variant.estimator_type, data)
                bare = variant.bare | {key.rpartition("__")[2]: value for key, value in settings.items()}
                yield Candidate(
                    model=name,
                    params=params | {"features": features} if "features" in grid else params,
                    source=model,
                    estimator=variants[shape].template,
                    settings=settings,
                    features=features,
                    by_name=not model.built_in and (categorical or variant.traits.by_name),
                    complexity=complexity(variant.traits.family, len(features), bare),
                    variant=variant.estimator,
                    traits=variant.traits,
                    config=config,
                )


def _estimator(model: Model, data: Data, features: tuple[str, ...]) -> Any:
    if model.built_in:
        powers = any("degree" in grid for grid in model.grids)
        return builtin.pipeline(model.estimator, data, features, scale=model.scale, powers=powers)
    return model.estimator


def _check_task(name: str, kind: str | None, data: Data) -> None:
    if kind == ("regressor" if data.classes else "classifier"):
        raise InputError(
            f"The model {name!r} is a {kind}, but the task for {data.target!r} is {data.task}; "
            "use another model, or set the task."
        )


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if (
        value is None
        or isinstance(value, bool | int | str)
        or (isinstance(value, float) and np.isfinite(value))
    ):
        return value
    return getattr(value, "__name__", None) or " ".join(repr(value).split())


def _shown(key: str, value: Any) -> str:
    if key == "features":
        return " + ".join(value)
    return f"{value:g}" if isinstance(value, float) else str(_plain(value))
