"""Prints the fingerprint of many random pipelines, by the choices that made each.

The argument shuffles the order in which they are made, so that nothing may depend on addresses.
"""

import json
import random
import sys
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_selection import SelectKBest, f_regression, r_regression
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from foldwise.core.fingerprint import fingerprint

NAMES = pd.Index(["a", "b", "c", "d"])
LONG = np.arange(5_000.0)  # a repr leaves out its middle


def closing_over(value):
    return FunctionTransformer(lambda X: X * value)


def own_class(factor):
    class Scale(TransformerMixin, BaseEstimator):
        def transform(self, X):
            return X * factor

    return Scale()


def long_with(value):
    return np.where(LONG == 2_500, value, LONG)


COLUMNS = [
    *(lambda start=start: NAMES[start : start + 2] for start in range(3)),
    *(lambda start=start: slice(start, start + 2) for start in range(2)),
    *(lambda name=name: make_column_selector(name) for name in "ab"),
    lambda: ["a", "b"],
    lambda: ["b", "a"],
    lambda: np.array([True, False, True, False]),
]
STEPS = [
    StandardScaler,
    lambda: StandardScaler(with_mean=False),
    lambda: StandardScaler().set_output(transform="pandas"),
    lambda: FunctionTransformer(np.log),
    lambda: FunctionTransformer(np.log1p),
    lambda: FunctionTransformer(lambda X: X + 1),
    lambda: FunctionTransformer(lambda X: X - 1),
    *(lambda each=each: FunctionTransformer(partial(np.round, decimals=each)) for each in (1, 2)),
    *(lambda each=each: SelectKBest(each, k=1) for each in (f_regression, r_regression)),
    *(lambda each=each: own_class(each) for each in (2, 3)),
    *(lambda each=each: closing_over([each]) for each in (2, 3)),
    *(lambda each=each: closing_over({"x", "y", each}) for each in "uv"),
    *(lambda each=each: closing_over(long_with(each)) for each in (0, 1)),
    *(lambda each=each: closing_over(np.array([long_with(each), None], dtype=object)) for each in (0, 1)),
    *(lambda each=each: closing_over(pd.Series([1, 2], index=["a", each])) for each in "bc"),
    *(lambda each=each: closing_over(pd.DataFrame({"kind": ["a", each]})) for each in "bc"),
    *(lambda each=each: closing_over(pl.col(each)) for each in "bc"),
]
ESTIMATORS = [
    Ridge,
    lambda: Ridge(1 + 1e-12),
    *(lambda each=each: RidgeCV(cv=KFold(each)) for each in (2, 3)),
    *(lambda each=each: GaussianProcessRegressor(each()) for each in (RBF, Matern, lambda: RBF(2))),
    *(lambda each=each: DecisionTreeRegressor(max_features=each) for each in (1, 1.0)),
    *(lambda each=each: DecisionTreeRegressor(random_state=np.random.RandomState(each)) for each in (1, 2)),
]


def made(columns, step, estimator):
    return make_pipeline(
        make_column_transformer((STEPS[step](), COLUMNS[columns]())), ESTIMATORS[estimator]()
    )


if __name__ == "__main__":
    draw, sizes, choices = random.Random(0), [len(COLUMNS), len(STEPS), len(ESTIMATORS)], set()
    for _ in range(8):  # a random pipeline, and all that differ from it in one part
        base = [draw.randrange(size) for size in sizes]
        for part, size in enumerate(sizes):
            choices |= {(*base[:part], other, *base[part + 1 :]) for other in range(size)}
    order = random.Random(sys.argv[1]).sample(sorted(choices), len(choices))
    print(json.dumps({str(each): fingerprint(made(*each)) for each in order}))
