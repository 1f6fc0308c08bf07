"""Which releases of scikit-learn foldwise has been checked against, and how those differ."""

from collections.abc import Mapping
from functools import cache
from typing import Any

# Add a series once the whole suite passes on it with its name here. Any other is slower, never wrong.
CHECKED = ("1.7", "1.8", "1.9", "1.10")


def series(version: str) -> str:
    """A version's series: "1.9" for "1.9.1"."""
    return ".".join(version.split(".")[:2])


def installed() -> str:
    import sklearn

    return series(sklearn.__version__)


def is_checked() -> bool:
    return installed() in CHECKED


@cache
def ignores_l1_ratio() -> bool:
    """Whether LogisticRegression reads `l1_ratio` only with penalty="elasticnet", as before 1.8."""
    from sklearn.linear_model import LogisticRegression

    return bool(LogisticRegression().get_params().get("penalty") == "l2")


def has_plain_l2(settings: Mapping[str, Any]) -> bool:
    """Whether a logistic or Poisson regression's penalty is L2 or none, as any release spells that."""
    is_stated_twice = settings.get("C", "deprecated") != "deprecated" and settings.get("alpha", 1) != 1
    return (
        not settings.get("l1_ratio")
        and settings.get("dual", False) in (False, "deprecated")
        and settings.get("penalty") in ("deprecated", "l2", None)
        and not is_stated_twice
    )


@cache
def reads_polars() -> bool:
    """Whether scikit-learn can pick a polars frame's columns by name.

    1.8 can't see a polars 2 frame's names or categories, and 1.7 also fails on some of polars 1.
    """
    import polars as pl
    from sklearn import config_context
    from sklearn.compose import make_column_transformer
    from sklearn.preprocessing import OneHotEncoder

    by_name = make_column_transformer((OneHotEncoder(), ["a"]), remainder="passthrough")
    try:
        with config_context(transform_output="default"):
            by_name.fit(pl.DataFrame({"a": [0.0, 1.0], "b": [0.0, 1.0]}))
    except (AttributeError, ValueError):
        return False
    return True


@cache
def cuts_at_tol() -> bool:
    """Whether LinearRegression drops directions weaker than `tol`. Before 1.9 that was for sparse rows."""
    from sklearn.linear_model import LinearRegression

    if "tol" not in LinearRegression().get_params():
        return False
    fitted = LinearRegression(fit_intercept=False, tol=0.1).fit([[1.0, 0.0], [0.0, 0.01]], [1.0, 1.0])
    return bool(abs(fitted.coef_[1]) < 1)
