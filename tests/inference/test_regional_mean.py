import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from foldwise.inference.regional_mean import RegionSample


def plain(units, weights=None):
    weights = np.ones(len(units)) if weights is None else weights
    return RegionSample(weights=weights, units=units, strata=np.zeros(len(units), int), shares=np.ones(1))


def test_the_worked_example_of_olofsson_and_others():
    """Their section 5: deforestation is 21,158 ha ± 6,158, and so on, with 1.96 standard errors."""
    counts = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
    mapped, observed = np.indices((4, 4)).reshape(2, -1).repeat(counts.ravel(), axis=1)
    shares = np.array([0.02, 0.015, 0.32, 0.645])
    sample = RegionSample(weights=np.ones(640), units=np.arange(640), strata=mapped, shares=shares)
    error, margin = sample.mean(np.eye(4)[observed] - np.eye(4)[mapped], 0.95)
    assert 900_000 * (shares + error) == pytest.approx([21_158, 11_686, 285_770, 581_386], abs=1)
    in_standard_errors = margin / stats.t.ppf(0.975, sample.independent - 1)
    assert 900_000 * 1.96 * in_standard_errors == pytest.approx([6_158, 3_756, 15_510, 16_282], abs=1)


@given(clusters=st.integers(3, 30), size=st.integers(1, 5), seed=st.integers(0, 99))
def test_equal_clusters_give_students_interval_for_their_means(clusters, size, seed):
    values = np.random.default_rng(seed).normal(size=(clusters, size))
    mean, margin = plain(np.arange(clusters).repeat(size)).mean(values.reshape(-1, 1), 0.9)
    low, high = stats.ttest_1samp(values.mean(axis=1), 0).confidence_interval(0.9)
    assert [*(mean - margin), *(mean + margin)] == pytest.approx([low, high])


def test_unequal_clusters_and_weights_keep_the_level():
    rng = np.random.default_rng(0)
    units = np.arange(10).repeat(rng.integers(1, 30, 10))
    values = rng.normal(size=(10, 4000))[units] + rng.normal(size=(len(units), 4000))
    mean, margin = plain(units, rng.uniform(0.2, 3, len(units))).mean(values, 0.95)
    assert np.mean(np.abs(mean) < margin) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_long_tail_stretches_its_side_of_the_interval(sign):
    """Student's interval holds 89% of these means."""
    values = sign * (np.random.default_rng(0).lognormal(size=(30, 4000)) - np.exp(0.5))
    below, above = plain(np.arange(30)).skewed_margins(values, 0.95)
    mean = values.mean(axis=0)
    assert np.mean((mean - below < 0) & (mean + above > 0)) == pytest.approx(0.95, abs=0.02)


def test_a_rare_class_keeps_the_level():
    """Student's interval holds 90% of these shares."""
    is_class = (np.random.default_rng(0).random((500, 2000)) < 0.016).astype(float)
    below, above = plain(np.arange(500)).skewed_margins(is_class, 0.95, bounded=True)
    share = is_class.mean(axis=0)
    assert np.mean((share - below < 0.016) & (share + above > 0.016)) == pytest.approx(0.95, abs=0.015)


def test_symmetric_values_keep_students_interval():
    sample, values = plain(np.arange(21)), np.arange(21.0)[:, None]
    assert np.ravel(sample.skewed_margins(values, 0.9)) == pytest.approx(
        sample.mean(values, 0.9)[1][0], rel=1e-5
    )


def test_a_class_that_no_row_has_gets_the_exact_binomial_bound():
    lower, higher = plain(np.arange(50)).unseen_shares(np.tile([1.0, 0], (50, 1)), 0.95)
    bound = stats.binomtest(0, 50).proportion_ci().high
    assert [*lower, *higher] == pytest.approx([bound, 0, 0, bound])
