"""Against CAST and blockCV."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from foldwise.core.target_kinds import PRESENCES
from foldwise.geometry.distances import clustering_p, wasserstein
from foldwise.geometry.points import Points, centres
from foldwise.splitters.balance import imbalance
from foldwise.splitters.spatial import KNNDM, NNDM, Buffered, SpatialBlocks, SpatialClusters
from foldwise.splitters.spatial.knndm import match_folds
from foldwise.splitters.spatial.sample import SpatialSample
from foldwise.splitters.spatial.shared import balance_table, balanced_folds
from foldwise.workflow.dataset import Dataset

PLANAR = ["proj_clustered", "proj_random", "proj_regular"]
ALL = [*PLANAR, "proj_ties", "lonlat_clustered", "lonlat_dateline"]


@pytest.fixture
def cases(shared, name):
    """For one of the peers' files: each case's options, its results, and the data and domain it ran on."""
    folder = shared / "golden" / name
    points, places = pl.read_csv(folder / "points.csv"), pl.read_csv(folder / "predpoints.csv")
    roles = {"coords": ("x", "y"), "crs": "lonlat" if "lonlat" in name else "planar"}

    def each(file):
        for case in json.loads((folder / f"{file}.json").read_text())["cases"]:
            target = case["params"].get("column", "occ")
            data = Dataset(points, target=target, features=["e1", "e2", "e3", "e4"], **roles).data
            yield case["params"], case, data, places

    return each


def labels(folds):
    return folds.layout.split[np.argsort(folds.layout.rows)]


def same_partition(a, b):
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


def as_balanced(ours, case):
    return tuple(ours) <= (case["empty_cells"], case["imbalance"] + 1e-9)


@pytest.mark.parametrize("name", ALL)
def test_nndm(cases):
    for options, case, data, places in cases("nndm"):
        phi = None if options["phi"] == "max" else options["phi"]
        folds = NNDM(domain=places, phi=phi, min_train=options["min_train"]).folds(data)
        for row, (train, _) in enumerate(folds):
            assert set(train) == set(range(len(data))) - {row, *case["exclude"][row]}
        assert folds.details["median_radius"] == pytest.approx(np.median(case["Gjstar"]), rel=1e-8)


@pytest.mark.parametrize("name", ALL)
def test_knndm(cases):
    for options, case, data, places in cases("knndm"):
        if options["space"] == "feature":
            scale = data.X.std(axis=0, ddof=1)
            points, domain = Points(data.X / scale), Points(places[list(data.features)].to_numpy() / scale)
            sample, rng = SpatialSample.against(points, domain), np.random.default_rng(0)
            fold = match_folds(sample, sample.sizes[:, None], options["k"], options["maxp"], rng).fold[
                sample.leaf
            ]
        else:
            points, domain = (Points.of(xy, lonlat=data.lonlat) for xy in (data.coords, places["x", "y"]))
            folds = KNNDM(options["k"], domain=places, max_share=options["maxp"]).folds(data)
            fold = labels(folds)
            assert folds.details["clustered"] != case["random_cv"]
            assert folds.details["w"] <= 1.02 * case["W"]
        target, rows = points.nearest(domain), np.arange(len(data))
        assert clustering_p(points.spacing(), target) == pytest.approx(case["ks_p"], abs=1e-9)
        assert_allclose(points.separation(np.array(case["fold"]), rows), case["Gjstar"], rtol=1e-8)
        assert wasserstein(points.separation(fold, rows), target) <= 1.02 * case["W"]
        assert len(set(fold)) == options["k"]
        assert np.bincount(fold).max() <= options["maxp"] * len(data)


@pytest.mark.parametrize("name", ALL)
def test_buffers(cases):
    for options, case, data, _ in cases("buffer"):
        declared = replace(data, declared_kind=PRESENCES if options["presence_bg"] else None)
        folds = Buffered(options["size"], validate_background=options["add_bg"]).folds(declared)
        assert [list(rows) for _, rows in folds] == [sorted(rows) for rows in case["test"]]
        assert list(folds.train_sizes) == case["train_size"]
        assert [data.y[train].sum() for train, _ in folds] == case["records"]["train_1"]


@pytest.mark.parametrize("name", PLANAR)
def test_blocks(cases):
    for options, case, data, _ in cases("blockcv_spatial"):
        layout = {"shape": "hexagon" if options["hexagon"] else "square", "assignment": options["selection"]}
        folds = SpatialBlocks(options["k"], size=options["size"], **layout).folds(data)
        assert same_partition(folds.units, case["block"])
        if options["selection"] == "random":
            assert as_balanced((folds.details["empty_cells"], folds.details["imbalance"]), case)
        else:
            assert list(labels(folds)) == case["fold"]


@pytest.mark.parametrize("name", ["lonlat_clustered"])
def test_balance_on_the_peers_blocks_of_degrees(cases):
    """Our blocks on the globe have a true size, so they are not the same ones."""
    for options, case, data, _ in cases("blockcv_spatial"):
        counts = balance_table(np.unique(case["block"], return_inverse=True)[1], data)
        fold = balanced_folds(counts, options["k"], np.random.default_rng(0))
        assert as_balanced(imbalance(counts, fold, options["k"]), case)


@pytest.mark.parametrize("name", [*PLANAR, "proj_ties"])
def test_clusters(cases):
    for options, case, data, _ in cases("blockcv_cluster"):
        folds = SpatialClusters(options["k"], balance=options["balance"]).folds(data)
        if options["balance"]:
            assert as_balanced((folds.details["empty_cells"], folds.details["imbalance"]), case)
        else:
            spread = np.square(data.coords - centres(data.coords, labels(folds))[labels(folds)]).sum()
            assert spread <= 1.01 * case["within_fold_ss"]
