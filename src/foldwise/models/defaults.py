"""The models to compare: those that suit the table when the user names none, and what each then asks for."""

from collections.abc import Mapping
from dataclasses import replace

from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.model_names import BUILT_IN_NAMES
from foldwise.core.notes import Note
from foldwise.models.builtin import built_in
from foldwise.models.builtin.lightgbm import why_no_lightgbm
from foldwise.models.forecasters import NULLS, changes_multiply
from foldwise.models.model import Model


def default_models(data: Data) -> tuple[dict[str, Model], list[Note]]:
    """The kind of target's default models that suit the table, by label, and any notes on that choice."""
    if data.past_terms is not None:
        return _default_forecasters(data), []
    models: dict[str, Model] = {}
    notes = []
    for name in data.kind.default_models:
        definition = built_in(name)
        offered = definition.as_default(data)
        if data.group_term is not None and not data.kind.learns_blend:
            # Nothing is chosen for an equal blend, so each member gets what the baseline knows.
            offered = {
                label: replace(model, grid=[{"with": ["groups"], **grid} for grid in model.grids])
                for label, model in offered.items()
            }
        models |= offered
        if offered and (words := definition.default_note()):
            notes.append(Note("from-built-in", words=words))
    return models, notes


def _default_forecasters(data: Data) -> dict[str, Model]:
    models = {name: Model(name) for name in (*NULLS, "autoregression")}
    if not (data.classes or data.efforts) and changes_multiply(data):
        models["log autoregression"] = Model("autoregression", transform="log")
    trees = "boosting" if why_no_lightgbm() else "lightgbm"
    return models | {trees: Model(trees)}


def with_nulls_as_baseline(models: Mapping[str, Model], effort: str | None) -> dict[str, Model]:
    """The models of a forecast, in which `baseline` stands for both null models."""
    forecasters: dict[str, Model] = {}
    for label, model in models.items():
        if model.offset not in (None, effort):
            raise InputError(
                f"The model {label!r} has its own offset, but a series' past is one run of rates for all "
                "models; name that column with effort= (--effort) instead."
            )
        if model.formula is not None or model.select is not None:
            raise InputError(
                f"The model {label!r} has a formula or selects its predictors, but in a forecast it also "
                "reads each series' past; state it plainly, or leave out the horizon."
            )
        if (
            model.built_in
            and model.estimator in BUILT_IN_NAMES
            and (substitutes := built_in(model.estimator).in_forecast)
        ):
            forecasters |= {name: Model(name) for name in substitutes}
        else:
            forecasters[label] = model
    return forecasters


def ready_to_compare(
    models: Mapping[str, Model], data: Data, *, blended: bool
) -> tuple[dict[str, Model], list[Note]]:
    """The models as the table's size and any blend need them, and the built-in ones' notes on the table."""
    ready = dict(models)
    notes = []
    for label, model in models.items():
        # An unknown name is refused later, when the candidates are listed.
        if not (model.built_in and model.estimator in BUILT_IN_NAMES):
            continue
        definition = built_in(model.estimator)
        if words := definition.note(data):
            notes.append(Note("from-built-in", words=words))
        ready[label] = definition.for_table(model, data)
        if blended:
            ready[label] = definition.for_blend(ready[label], data)
    return ready, notes
