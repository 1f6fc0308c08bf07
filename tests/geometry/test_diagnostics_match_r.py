"""Against CAST, blockCV and dismo."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from foldwise.core.data import Data
from foldwise.geometry.points import EARTH_RADIUS, Points
from foldwise.geometry.sorting_bias import pair_up
from foldwise.workflow import diagnostics

PREDICTORS = ["e1", "e2", "e3", "e4"]


def test_distances(golden):
    for case in golden.results("geodist")["cases"]:
        sample, domain, lonlat = golden.xy, golden.domain, golden.lonlat
        if case["params"]["space"] == "feature":
            sample, domain = golden.points[PREDICTORS].to_numpy(), golden.places[PREDICTORS].to_numpy()
            sample, domain, lonlat = sample / sample.std(0, ddof=1), domain / sample.std(0, ddof=1), False
        found = diagnostics.distances(sample, golden.folds, domain=domain, lonlat=lonlat)
        assert_allclose(found.sample, case["sample_to_sample"], rtol=1e-8)
        assert_allclose(found.domain, case["prediction_to_sample"], rtol=1e-8)
        assert_allclose(found.folds, np.array(case["cv"])[golden.folds.layout.rows], rtol=1e-8)
        assert (found.w_sample, found.w_folds) == pytest.approx((case["W_sample"], case["W_CV"]), rel=1e-8)


def test_applicability(golden):
    levels = tuple(sorted(set(golden.points["habitat"])))

    def coded(frame, names):
        habitat = [levels.index(each) if each in levels else len(levels) for each in frame["habitat"]]
        return np.column_stack([habitat if name == "habitat" else frame[name] for name in names]).astype(
            float
        )

    for case in golden.results("aoa")["cases"]:
        names, folds = case["params"]["variables"], golden.folds if case["params"]["use_folds"] else None
        X, new = coded(golden.points, names), coded(golden.places, names)
        data = Data(X=X, y=np.zeros(len(X)), features=tuple(names), levels={"habitat": levels})
        area = diagnostics.applicability(data, folds, weights=case["params"]["weights"])
        order = folds.layout.rows if folds else slice(None)
        assert_allclose(area.training_index, np.array(case["train_DI"])[order], rtol=1e-8, atol=1e-9)
        assert_allclose(
            [area.mean_distance, area.threshold], [case["mean_distance"], case["threshold"]], 1e-8
        )
        assert_allclose(area.index(new), case["DI"], rtol=1e-8, atol=1e-9)
        assert_array_equal(area.inside(new), case["AOA"])
        assert_array_equal(area.density(new), case["LPD"])


def test_sorting_bias_and_pairs(golden):
    expected = golden.results("dismo")
    training, held_out = golden.xy[expected["reference_ids"]], golden.xy[expected["test_presence_ids"]]
    bias = diagnostics.sorting_bias(held_out, golden.domain, training, lonlat=golden.lonlat)
    to_their_earth = 6_378_137 / EARTH_RADIUS if golden.lonlat else 1
    assert bias.presence_distance * to_their_earth == pytest.approx(expected["ssb_p"], rel=1e-8)
    assert bias.ratio == pytest.approx(expected["ssb_ratio"], rel=1e-8)
    assert bias.null_auc == pytest.approx(expected["null_auc"], abs=1e-3 if golden.lonlat else 1e-9)

    known, *sides = (Points.of(xy, lonlat=golden.lonlat) for xy in (training, held_out, golden.domain))
    for case in expected["cases"]:
        options = {"tolerance": case["params"]["tr"], "matches": case["params"]["n"]}
        pairs = pair_up(*map(known.nearest, sides), np.array(case["visit_order"]), **options)
        theirs = [(at, one) for at, line in enumerate(case["pairs"]) for one in line if one is not None]
        assert list(zip(pairs.presences, pairs.absences, strict=True)) == theirs
        if options["matches"] == 1:
            assert pairs.bias.ratio == pytest.approx(case["ssb_ratio_after"], rel=1e-8)


def test_variogram(golden):
    found = diagnostics.variogram(golden.xy, golden.points["z"], lonlat=golden.lonlat)
    assert found.range > 0  # z is autocorrelated, also where the peer stops with an error
    for case in golden.results("blockcv_autocor")["cases"]:
        if not golden.lonlat:
            assert list(found.pairs) == case["np"]
            assert_allclose(found.distances, case["dist"], rtol=1e-8)
            assert_allclose(found.semivariances, case["gamma"], rtol=1e-8)
        # The peer's curves are Gaussian or nearly so, and it reports their scale.
        assert found.range == pytest.approx(3**0.5 * case["range_m"], rel=0.15)
