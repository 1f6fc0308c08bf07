import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance

from foldwise.core.errors import InputError
from foldwise.geometry.distances import wasserstein
from foldwise.geometry.grid import flatten
from foldwise.geometry.hull import fill_hull
from foldwise.geometry.points import EARTH_RADIUS, Points, centres
from foldwise.geometry.ward import ward

seeds = st.integers(0, 10**6)


def globe(*points):
    return Points.of(points, lonlat=True)


def degrees(points):
    x, y, z = points.xyz.T
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arcsin(z / EARTH_RADIUS))


@pytest.mark.parametrize(
    "pair", [[(179.9, 0), (-179.9, 0)], [(179.9, 0), (180.1, 0)], [(0, 89.9), (180, 89.9)]]
)
def test_distances_across_the_antimeridian_and_the_pole(pair):
    assert_allclose(globe(*pair).spacing(), 22_239, atol=1)


def test_one_place_by_two_names_is_one_site():
    assert list(globe((180, 5), (-180, 5), (10, 90), (-70, 90), (350, 0), (-10, 0)).spacing()) == [0] * 6


@pytest.mark.parametrize(
    ("coords", "message"),
    [
        ([(10, 100)], "longitude first"),
        ([(1, np.nan)], "missing for 1"),
        ([1, 2], "shape"),
        ([("a", "b")], "numbers"),
    ],
)
def test_bad_coordinates_are_refused(coords, message):
    with pytest.raises(InputError, match=message):
        Points.of(coords, lonlat=True)


@given(seeds, st.integers(2, 300))
def test_separation_equals_brute_force(seed, n_labels):
    rng = np.random.default_rng(seed)
    xy, labels = rng.integers(15, size=(200, 2)).astype(float), rng.integers(n_labels, size=200)
    expected = np.where(labels[:, None] != labels, cdist(xy, xy), np.inf).min(axis=1)
    assert_allclose(Points(xy).separation(labels, np.arange(200)), expected)


@given(seeds, st.integers(1, 40), st.integers(1, 40))
def test_w_is_the_wasserstein_distance(seed, n, m):
    rng = np.random.default_rng(seed)
    a, b = rng.exponential(size=n).round(1), rng.random(m)
    assert wasserstein(a, b) == pytest.approx(wasserstein_distance(a, b))


@given(seeds, st.integers(1, 120))
def test_small_hierarchies_are_wards(seed, count):
    rng = np.random.default_rng(seed)
    xy = rng.normal(size=(120, 2))
    ours = ward(xy, np.ones(120, dtype=int), rng).cut(count)
    theirs = fcluster(linkage(xy, "ward"), count, "maxclust")
    assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == count


@pytest.mark.parametrize("layout", ["cloud", "lattice", "widening transect"])
def test_large_hierarchies_are_as_tight_as_wards(layout):
    rng = np.random.default_rng(0)
    xy = {
        "cloud": rng.normal(size=(1600, 2)),
        "lattice": np.indices((40, 40)).reshape(2, -1).T.astype(float),
        "widening transect": np.column_stack([np.arange(1600.0) ** 2, np.zeros(1600)]),
    }[layout]
    ours, theirs = ward(xy, np.ones(1600, dtype=int), rng), linkage(xy, "ward")

    def spread(labels):
        return np.square(xy - centres(xy, labels)[labels]).sum()

    for count in (10, 100):
        assert spread(ours.cut(count)) < 1.25 * spread(fcluster(theirs, count, "maxclust") - 1)


def test_a_planar_hull_is_filled_evenly():
    x, y = fill_hull(Points(np.array([[0, 0], [4, 0], [0, 4], [1, 1.0]]))).xyz.T
    assert min(x.min(), y.min()) >= 0
    assert (x + y).max() <= 4
    assert np.mean(x > 2) == pytest.approx(0.25, abs=0.01)


def test_a_hull_across_the_antimeridian_stays_there():
    lon, lat = degrees(fill_hull(globe((175, -5), (-175, -5), (175, 5), (-175, 5))))
    assert np.abs(lon).min() >= 175
    assert np.mean(lon > 0) == pytest.approx(0.5, abs=0.01)
    assert np.abs(lat).max() < 5.1


@pytest.mark.parametrize("ring", [80, 5])
def test_a_ring_around_the_pole_has_the_cap_as_its_hull(ring):
    # One crowded spot drags the mean far from the pole.
    _, lat = degrees(fill_hull(globe(*[(lon, ring) for lon in range(360)], *[(0, ring)] * 2000)))
    height, rim = np.sin(np.radians(lat)), np.sin(np.radians(ring))
    assert lat.min() >= ring
    assert np.mean(height > (1 + rim) / 2) == pytest.approx(0.5, abs=0.02)


def test_the_hull_of_a_global_sample_is_the_globe():
    filled = fill_hull(globe((0, 80), (0, -30), (120, -30), (240, -30)))
    assert_allclose(filled.xyz.mean(axis=0) / EARTH_RADIUS, 0, atol=0.01)


@pytest.mark.parametrize("lonlat", [False, True])
def test_hulls_of_a_line_and_of_a_point(lonlat):
    line = fill_hull(Points.of([(0, 0), (10, 0), (120, 0)], lonlat=lonlat))
    x, y = degrees(line) if lonlat else line.xyz.T
    assert_allclose(np.sort(x), np.linspace(0, 120, len(x)), atol=0.1)
    assert_allclose(y, 0, atol=1e-9)
    spot = Points.of([(3, 4)] * 3, lonlat=lonlat)
    assert spot.nearest(fill_hull(spot)).max() < 1e-6


@pytest.mark.parametrize("middle", [(180, 0), (20, 60), (0, 89)])
def test_flattening_keeps_regional_distances(middle):
    points = globe(
        *np.random.default_rng(0).uniform(-1, 1, (30, 2)) * (30 if middle[1] > 80 else 1, 1) + middle
    )
    xy = flatten(points)
    assert_allclose(cdist(xy, xy), points.distance(cdist(points.xyz, points.xyz)), rtol=1e-3)
