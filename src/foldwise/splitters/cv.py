"""From anything that `cv=` takes to a Splitter, and from that to folds. Nothing else asks what `cv` is."""

from collections.abc import Callable, Iterable
from dataclasses import is_dataclass, replace
from numbers import Real
from typing import Any

from foldwise.core.data import Data, HasData, as_data
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds
from foldwise.maps.domain import Domain, read_domain
from foldwise.splitters import within_groups
from foldwise.splitters.copies import DISTINCT_ROW, find_copies
from foldwise.splitters.defaults import ByRoles
from foldwise.splitters.given import GivenFolds, GivenPairs, Predefined, ScikitLearnSplitter
from foldwise.splitters.independent_units import independent_units
from foldwise.splitters.parsing import SCHEMES, parse
from foldwise.splitters.protocol import Splitter, with_defaults
from foldwise.splitters.temporal import Forward


def as_splitter(cv: Any) -> Splitter:
    """The Splitter for None, a number, text, a splitter (ours or scikit-learn's), Folds, or pairs of rows.

    None and a number follow the roles.
    """
    if cv is None or isinstance(cv, Real):
        return ByRoles(cv)  # type: ignore[arg-type]
    if isinstance(cv, str):
        return parse(cv)
    if isinstance(cv, type):
        raise InputError(f"cv is the class {cv.__name__}; call it, as in {cv.__name__}().")
    if isinstance(cv, Folds):
        return GivenFolds(cv)
    if isinstance(cv, Splitter):
        return cv
    if hasattr(cv, "split"):
        return ScikitLearnSplitter(cv)
    if isinstance(cv, Iterable):
        return GivenPairs(cv)
    raise InputError(f"cv can't be {cv!r}; give a splitter, a number of folds, or (train, validation) pairs.")


def for_table(splitter: Splitter, data: Data, column_name: Callable[[str], str]) -> Splitter:
    """The splitter with its fold column spelled as the table does, and with its own domain read, once."""
    if data.question.horizon is not None and not isinstance(splitter, ByRoles):
        raise InputError(
            "Forecasts are validated from rolling origins, and other folds would let a model see past its "
            "origin; leave out cv= (--cv), or give it just a number of periods."
        )
    own: Any = splitter
    if isinstance(own, Predefined):
        own = replace(own, column=column_name(own.column))
    elif domain_of(own) is not None:
        own = replace(own, domain=read_domain(own.domain, data))
    return as_splitter(own)


def domain_of(splitter: Splitter, default: Domain | None = None) -> Domain | None:
    """The domain in force: the splitter's own, or else `default`."""
    own = getattr(splitter, "domain", None)
    return default if own is None else own


def fold_column(splitter: Splitter) -> str | None:
    """The column that the folds come from, which is never a predictor."""
    if isinstance(splitter, GivenFolds):
        return splitter.given.details.get("column")
    return getattr(splitter, "column", None)


def is_listed(splitter: Splitter) -> bool:
    """Whether it lists row positions, as opposed to a rule that other rows can be split by."""
    if isinstance(splitter, ScikitLearnSplitter):
        from sklearn.model_selection import PredefinedSplit

        return isinstance(splitter.splitter, PredefinedSplit)
    return isinstance(splitter, GivenFolds | GivenPairs)


def for_other_rows(splitter: Splitter) -> Splitter:
    """Listed positions mean nothing for other rows, which get the roles' default instead."""
    return ByRoles() if is_listed(splitter) else splitter


def make_folds(
    splitter: Splitter,
    data: Data | HasData,
    *,
    seed: int = 0,
    domain: Domain | None = None,
    fewer: bool = False,
) -> Folds:
    """The splitter's folds. `seed` and `domain` go to a splitter that has none of its own.

    With `fewer`, rows that can't fill the splitter's `k` folds get as many as they can fill.
    """
    data = as_data(data)
    trying: Any = with_defaults(splitter, seed=seed, domain=domain)
    while True:
        try:
            return within_groups.validating_known_groups(
                _with_units(trying.folds(data), splitter, data), data
            )
        except InputError:
            k = getattr(trying, "k", None) if fewer and is_dataclass(splitter) else None
            if k is None or k <= (1 if isinstance(splitter, Forward) else 2):
                raise
            trying = replace(trying, k=k - 1)


def _with_units(folds: Folds, splitter: Splitter, data: Data) -> Folds:
    if folds.units is not None:
        return folds
    if not data.structured:
        has_looked = isinstance(splitter, ByRoles) and data.known_groups is None
        copies = None if has_looked else find_copies(data)
        return folds if copies is None else replace(folds, units=copies, unit=DISTINCT_ROW)
    if isinstance(splitter, GivenPairs | ScikitLearnSplitter):
        return folds
    # Our splitters have already looked for units, but the spatial ones pay no heed to time.
    if folds.scheme in SCHEMES and data.time is None and not isinstance(splitter, GivenFolds):
        return folds
    return replace(folds, **independent_units(data))
