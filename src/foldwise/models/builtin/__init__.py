"""The built-in models. To add one, write a module here that defines `BUILT_IN`, and list its name in
`core/model_names.py`.

Reports read these modules, so none may load scikit-learn or SciPy until its estimator is asked for. A model
with an estimator class of its own is therefore a package, with the class in a second file.
"""

from importlib import import_module

from foldwise.core.data import Data
from foldwise.core.errors import InputError, unknown
from foldwise.core.model_names import BUILT_IN_NAMES
from foldwise.models.builtin.definition import BuiltIn
from foldwise.tables.roles.target import other_task


def built_in(name: str) -> BuiltIn:
    """The definition of the built-in model with this name."""
    if name not in BUILT_IN_NAMES:
        raise unknown("built-in model", name, [*BUILT_IN_NAMES, "blend"])
    definition: BuiltIn = import_module(f"{__name__}.{name}").BUILT_IN
    return definition


def built_ins() -> dict[str, BuiltIn]:
    """Every built-in model's definition, by name."""
    return {name: built_in(name) for name in BUILT_IN_NAMES}


def checked_built_in(name: str, data: Data) -> BuiltIn:
    """The definition of a built-in model, which is refused if it can't be fitted to this table."""
    definition = built_in(name)
    if definition.task not in (None, data.task):
        instead = definition.instead or ("logistic" if data.classes else "ridge")
        raise InputError(
            f"The {name!r} model is for {definition.task}, but the task is {data.task}; "
            f"use {instead!r}{other_task(data)}."
        )
    definition.check(data)
    return definition
