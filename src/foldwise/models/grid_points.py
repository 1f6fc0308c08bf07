"""The points of one model's grids: the columns that each reads, and the estimator that its settings make."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.framing import Form
from foldwise.models import estimators
from foldwise.models.builtin import checked_built_in
from foldwise.models.builtin.definition import BuiltIn, Inputs, Values
from foldwise.models.forecasters import reads_past
from foldwise.models.formula_pipelines import count_terms, formula_pipeline
from foldwise.models.model import Model
from foldwise.models.role_terms import terms_for
from foldwise.models.simplicity import complexity, flexibilities
from foldwise.models.variants import Traits, Variant, Variants

COLUMN_KEYS = ("features", "with")  # of a grid: they choose its columns, and are no settings


@dataclass(frozen=True, kw_only=True)
class GridPoint:
    params: dict[str, Any]  # under the grid's own keys
    features: tuple[str, ...]
    terms: tuple[str, ...]
    template: Any  # the unfitted estimator, shared by the points that can run in one batch
    settings: dict[str, Any]  # under scikit-learn's keys
    variant: Variant
    traits: Traits
    complexity: tuple[float, ...]


class GridPoints:
    """Spells out grids of one model for one table. Points with columns of one shape share their estimator."""

    def __init__(self, name: str, model: Model, data: Data, *, format_1: bool) -> None:
        self._name = name
        self._model = model
        self._data = data
        self._format_1 = format_1
        self._definition = definition = checked_built_in(model.estimator, data) if model.built_in else None
        self._is_constant = (
            not definition.reads_predictors if definition else estimators.is_constant(model.estimator)
        )
        self._variants: dict[tuple[str, ...], Variants] = {}
        self._examined: dict[tuple[Variant, tuple[str, ...]], tuple[Traits, dict[str, Any]]] = {}

    def of(self, grid: Values, terms: tuple[str, ...] | None) -> Iterator[GridPoint]:
        """Each point of the grid. `terms` are those of `with`, if they have been settled."""
        # Only a built-in model that reads predictors takes `with`. To any other it is a setting.
        takes_roles = self._definition is not None and not self._is_constant
        keys = [key for key in grid if key not in (COLUMN_KEYS if takes_roles else ("features",))]
        feature_sets = map(tuple, grid.get("features", [self._model.predictors(self._data)]))
        for stated, roles in product(feature_sets, grid.get("with", [None]) if takes_roles else [None]):
            features, role_terms = self._columns(stated, roles, terms)
            shape, variants = self._variants_for(features, role_terms)
            size = self._size(features)
            for values in product(*(grid[key] for key in keys)):
                params = dict(zip(keys, values, strict=True))
                settings, variant = variants.resolve(
                    self._definition.settings(params, self._data) if self._definition else params
                )
                traits, on_categories = self._examine(variant, shape)
                flexibility = variant.flexibility | flexibilities(variant.final, settings)
                if "with" in grid:
                    params = {"with": roles, **params}
                if "features" in grid:
                    params = {**params, "features": features}
                yield GridPoint(
                    params=params,
                    features=features,
                    terms=role_terms,
                    template=variants.template,
                    settings=settings | on_categories,
                    variant=variant,
                    traits=traits,
                    complexity=complexity(variant.final, traits.family, size + len(role_terms), flexibility),
                )

    def _size(self, features: tuple[str, ...]) -> int:
        """A model that chooses among its predictors counts as simpler than one that keeps them all."""
        if self._model.formula is not None:
            return count_terms(self._model, self._data)
        return len(features) - 1 if self._model.select else len(features)

    def _columns(
        self, features: tuple[str, ...], roles: Any, terms: tuple[str, ...] | None
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The predictors that a point reads, and its derived columns."""
        if terms is None:
            terms = terms_for(_all_roles(roles, self._definition, self._data), self._name, self._data)
            if (past := self._data.past_terms) and reads_past(self._model, self._data):
                terms += (self._definition and self._definition.past_terms) or past.beside(features)
        if self._model.select and (self._is_constant or not features):
            raise InputError(f"The model {self._name!r} has no predictors to choose from; leave out select=.")
        if self._is_constant:
            return (), terms
        if not len(self._data.positions(features)) and not terms and self._model.formula is None:
            raise InputError(
                f"The model {self._name!r} has no predictors; name some with `features`, or let it predict "
                "from time or coordinates, as in ridge:with=time."
            )
        return features, terms

    def _variants_for(
        self, features: tuple[str, ...], terms: tuple[str, ...]
    ) -> tuple[tuple[str, ...], Variants]:
        """The shape of these columns, and the estimator for it. Numbers alone all have the empty shape."""
        data, columns = self._data, (*features, *terms)
        levels = {
            **data.levels,
            **{term: labels for term in terms if (labels := data.derivation_of(term).levels(term))},
        }
        shape = columns if any(column in levels for column in columns) else ()
        if shape not in self._variants:
            estimator, aliases = self._model.estimator, {}
            if self._definition:
                coded = replace(data, levels=levels)
                estimator = _pipeline(self._definition, self._model, coded, columns, format_1=self._format_1)
                aliases = dict(self._definition.aliases)
            self._variants[shape] = Variants(self._name, estimator, aliases)
        return shape, self._variants[shape]

    def _examine(self, variant: Variant, shape: tuple[str, ...]) -> tuple[Traits, dict[str, Any]]:
        """A variant's traits, and the settings that tell it of the categories among these columns."""
        if (variant, shape) not in self._examined:
            data = self._data
            form: Form = "array"
            on_categories = {}
            if not self._definition:
                form = estimators.input_form(variant.estimator, data.framing.kind, categorical=bool(shape))
            if not self._definition and shape:
                ordered = {
                    at: name in data.framing.ordered for at, name in enumerate(shape) if name in data.levels
                }
                on_categories = estimators.category_settings(variant.estimator, form, ordered, len(shape))
            self._examined[variant, shape] = variant.traits(self._name, data, form), on_categories
        return self._examined[variant, shape]


def _all_roles(stated: Any, definition: BuiltIn | None, data: Data) -> str | None:
    """A value of `with`, joined by the roles that a built-in model always reads."""
    roles = [] if stated is None else [str(stated)]
    if definition:
        roles += definition.roles(data)
    return "+".join(roles) if roles else None


def _pipeline(
    definition: BuiltIn, model: Model, data: Data, columns: tuple[str, ...], *, format_1: bool
) -> Any:
    """A built-in model's estimator behind its preprocessing, for these columns."""
    estimator = definition.estimator(data)
    if data.kind.balances_classes and definition.balancing:
        estimator.set_params(**definition.balancing.settings(data))
    powers = any("degree" in grid for grid in model.grids)
    inputs = Inputs(data=data, columns=columns, scale=model.scale, powers=powers, format_1=format_1)
    if model.formula is not None:
        return formula_pipeline(definition, model, estimator, inputs)
    return definition.pipeline(estimator, inputs)
