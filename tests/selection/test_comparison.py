"""Comparisons tell hypotheses apart, and seldom call a truly best model worse."""

import numpy as np
import polars as pl
import pytest

import foldwise as fw


def times_called_worse(predictors, *, b, samples):
    """For linear models of these predictors, where the target depends on `a` and `b` alone."""
    worse = np.zeros(len(predictors), dtype=int)
    for seed in range(samples):
        values = np.random.default_rng(seed).normal(size=(200, 5))
        table = pl.DataFrame(values[:, :4], schema=list("abcd")).with_columns(y=values @ [1, b, 0, 0, 1])
        models = [f"linear:features={names}" for names in predictors]
        alike = fw.evaluate(fw.Dataset(table, target="y"), models).select("mse").comparison.indistinguishable
        worse += [index not in alike for index in range(len(models))]
    return worse


@pytest.mark.slow
def test_a_hypothesis_that_lacks_a_real_predictor_is_called_worse():
    worse = times_called_worse(["a,b", "a,b,c", "a,b,d", "a,b,c,d", "a"], b=0.45, samples=40)
    assert worse[0] <= 2 and worse[-1] >= 28


@pytest.mark.slow
def test_a_weak_predictor_that_happens_to_fit_as_nothing_is_not_called_harmful():
    # Its effect is 1.4 standard errors, so the model with it is truly the better.
    assert times_called_worse(["a,b", "a"], b=0.1, samples=100)[0] <= 5
