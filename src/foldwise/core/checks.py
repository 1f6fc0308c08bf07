"""Checks of the numbers and switches that users give as options."""

from numbers import Integral, Real

import numpy as np

from foldwise.core.errors import InputError


def check_count(name: str, value: object, *, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, but it is {value!r}.")


def check_share(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must lie between 0 and 1, such as 0.2, but it is {value!r}.")


def check_switch(name: str, value: object) -> None:
    if value is not None and not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, but it is {value!r}.")
