"""From models and `cv` as a user states them to a Procedure, and the training rows that it runs on."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

from foldwise import splitters
from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.notes import Note
from foldwise.models import BLEND, Model, Models, default_models, named_models, ready_to_compare
from foldwise.models.builtin import built_in
from foldwise.models.defaults import with_nulls_as_baseline
from foldwise.models.effort import effort_columns, predicting_rates
from foldwise.models.formulas.syntax import AMBIGUOUS_PI
from foldwise.running import RunSettings
from foldwise.selection.procedure import Procedure
from foldwise.workflow.dataset import Dataset
from foldwise.workflow.division import Division
from foldwise.workflow.series import check_test_follows


def plan(
    division: Division,
    models: Models | Model | str | None,
    cv: Any,
    domain: Floats | None,
    settings: RunSettings,
) -> tuple[Division, Procedure]:
    """The procedure, and the division without any fold column and with every column that a model names."""
    division, splitter = division.with_splitter(cv)
    given = {} if models is None else named_models(models)
    # Copied, because the final fit comes later, and the caller may have changed the estimator by then.
    named = {
        name: replace(_spelled(model, division.dataset), estimator=deepcopy(model.estimator))
        for name, model in given.items()
    }
    blend, named = _without_blend(named)
    if division.dataset.data.question.horizon is not None:
        named = with_nulls_as_baseline(named, division.dataset.roles.effort)
        check_test_follows(division.training.data, division.test_rows(division.training.schema))
    if efforts := effort_columns(named.values()):
        division = division.needing(efforts)
    data = division.training.data
    if wanted := {name for model in named.values() for name in _named_features(model)} - set(data.features):
        # One model may name a column that would be left out; the others still don't get it.
        named = _limited(named, data)
        division = replace(division, keep=frozenset(wanted))
    if any(model.formula for model in named.values()):
        division = _with_formula_columns(division, named, data)
        if division.formula_columns:
            named = _limited(named, data)
    notes: list[Note] = []
    if is_default := not named:
        named, on_defaults = default_models(data)
        notes += on_defaults
        blend = blend or BLEND
    named, on_models = ready_to_compare(named, data, blended=bool(blend))
    notes += on_models
    if division.dataset.drawn and domain is not data.domain:
        notes.append(Note("background-beyond-domain"))
    return division, Procedure(
        models=predicting_rates(named, division.dataset.roles.effort, data),
        blend=blend,
        is_default=is_default,
        splitter=splitter,
        domain=splitters.domain_of(splitter, domain),
        settings=replace(settings, on_threads=is_default),
        notes=tuple(notes),
    )


def _limited(models: dict[str, Model], data: Data) -> dict[str, Model]:
    """The models, kept to the predictors that they have in these rows."""
    return {name: model.limited_to(model.predictors(data)) for name, model in models.items()}


def _with_formula_columns(division: Division, models: dict[str, Model], data: Data) -> Division:
    """The division with the columns that formulas name and `data` lacks, or holds as numbers for groups."""
    named: list[str] = []
    predictors: set[str] = set()
    for model in models.values():
        if (formula := model.terms) is not None:
            named += formula.columns
            predictors.update(formula.predictors)
        elif not model.built_in or built_in(model.estimator).reads_predictors:
            predictors.update(model.predictors(data), _named_features(model))
    if data.target in named:
        raise InputError(f"The target {data.target!r} can't predict itself; take it out of the formula.")
    labels = frozenset(named) - predictors - data.levels.keys()
    further = tuple(name for name in dict.fromkeys(named) if name in labels or name not in data.features)
    return replace(division, formula_columns=further, group_labels=labels)


def _without_blend(models: dict[str, Model]) -> tuple[str | None, dict[str, Model]]:
    """The blend's name, and the models that it is made from."""
    blends = [name for name, model in models.items() if model.built_in and model.estimator == BLEND]
    for blend in map(models.__getitem__, blends):
        settings = (*blend.grids, blend.features, blend.transform, blend.offset, blend.formula, blend.select)
        if any(settings) or len(blends) > 1:
            raise InputError(
                "A blend is made from all the other models, and has no settings; name it once, as 'blend'."
            )
    return next(iter(blends), None), {name: model for name, model in models.items() if name not in blends}


def _named_features(model: Model) -> list[str]:
    sets = [
        model.features or (),
        *(features for grid in model.grids for features in grid.get("features", ())),
    ]
    return [name for features in sets for name in features]


def _spelled(model: Model, dataset: Dataset) -> Model:
    """The model with its columns under the table's own spelling."""
    if not (model.offset or model.formula or _named_features(model)):
        return model
    columns = dataset.data.features if dataset.table is None else dataset.table.names
    if model.terms is not None and model.terms.tree.has_pi and "pi" in columns:
        raise InputError(AMBIGUOUS_PI)

    def names(features: Any) -> list[str]:
        return list(dataset.column_names(features))

    return replace(
        model,
        features=model.features and names(model.features),
        formula=None if model.terms is None else str(model.terms.tree.renamed(dataset.column_name)),
        offset=model.offset and dataset.column_name(model.offset),
        grid=[
            {
                key: [names(features) for features in values] if key == "features" else values
                for key, values in grid.items()
            }
            for grid in model.grids
        ],
    )
