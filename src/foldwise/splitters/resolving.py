"""Folds from anything that `cv=` takes."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

from foldwise.data import Data, HasData, as_data
from foldwise.errors import InputError
from foldwise.folds import Folds
from foldwise.splitters.defaults import ByRoles, default_splitter
from foldwise.splitters.given import from_pairs, from_scikit_learn
from foldwise.splitters.parsing import SCHEMES, parse
from foldwise.splitters.protocol import completed
from foldwise.splitters.roles import independent_units


def resolve(cv: Any, data: Data | HasData, *, seed: int = 0, domain: Any = None) -> Folds:
    """Folds from None, a number, text, a splitter (ours or scikit-learn's), Folds, or pairs of rows.

    None and a number follow the roles. `seed` and `domain` go to a splitter that has none of its own.
    """
    data = as_data(data)
    if cv is None:
        cv = default_splitter(data, domain=domain)
    elif isinstance(cv, str):
        cv = parse(cv)
    elif isinstance(cv, Real):
        cv = ByRoles(cv)  # type: ignore[arg-type]
    if isinstance(cv, type):
        raise InputError(f"cv is the class {cv.__name__}; call it, as in {cv.__name__}().")
    if isinstance(cv, Folds):
        if cv.n_rows != len(data):
            raise InputError(
                f"These folds were made for {cv.n_rows:,} rows, but there are {len(data):,} to split; "
                "pass the splitter itself, or make the folds from the training rows."
            )
        folds = cv
    elif hasattr(cv, "folds"):
        folds = completed(cv, seed=seed, domain=domain).folds(data)
    elif hasattr(cv, "split"):
        return from_scikit_learn(cv, data, seed)
    elif isinstance(cv, Iterable):
        return from_pairs(cv, data)
    else:
        raise InputError(
            f"cv can't be {cv!r}; give a splitter, a number of folds, or (train, validation) pairs."
        )
    # Our splitters have already looked for units, but the spatial ones pay no heed to time.
    looked = folds is not cv and folds.scheme in SCHEMES and data.time is None
    return (
        folds
        if looked or folds.units is not None or not data.structured
        else replace(folds, **independent_units(data))
    )
