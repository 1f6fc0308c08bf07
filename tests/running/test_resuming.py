import importlib
import sys
import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC, SVR

from foldwise.core.errors import InputError
from foldwise.core.folds import Folds
from foldwise.models.estimators import fitting
from foldwise.running import RunSettings, checkpoints, run
from foldwise.store.fits import FitCache


class Fits:
    """Counts real fits, and interrupts the one after `most`."""

    def __init__(self):
        self.count, self.most, self.real = 0, None, fitting.fit

    def __call__(self, *arguments):
        if self.count == self.most:
            raise KeyboardInterrupt
        self.count += 1
        return self.real(*arguments)

    def of(self, work, settings):
        self.count = 0
        self.outcome = run(work, settings)
        return self.count


@pytest.fixture
def fits(monkeypatch):
    monkeypatch.setattr(fitting, "fit", counter := Fits())
    return counter


@pytest.fixture
def cached(tmp_path):
    return RunSettings(cache=FitCache(tmp_path / "fits"))


@pytest.mark.parametrize(
    ("estimator", "key"),
    [
        (SVR(), "C"),
        (SVC(), "C"),
        (make_pipeline(PCA(2), LogisticRegression(solver="saga", max_iter=1)), "logisticregression__C"),
    ],
)
def test_stopped_after_7_of_20_fits_the_rerun_does_13(make_work, assert_same, fits, cached, estimator, key):
    work, calls = make_work(estimator, [{key: C} for C in (1, 2, 3, 4)], k=5), []
    cached = replace(cached, fast=False)
    fits.most = 7
    with pytest.raises(KeyboardInterrupt):
        run(work, cached)
    fits.most = None
    assert fits.of(work, replace(cached, progress=lambda _, *call: calls.append(call))) == 13
    assert (calls[0], calls[-1]) == ((7, 20), (20, 20))
    assert_same(fits.outcome, run(work, RunSettings(fast=False)))
    assert fits.of(work, cached) == 0


def test_a_file_that_really_cannot_grow_keeps_its_fits(make_work, assert_same, fits, cached):
    resource = pytest.importorskip("resource")
    first, wider = (make_work(SVR(), [{"C": 1.0 + C} for C in range(count)]) for count in (1, 20))
    run(first, cached)
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (cached.cache.path.stat().st_size, usual[1]))
    try:
        with pytest.raises(InputError, match="Can't save finished fits"):
            run(wider, cached)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert fits.of(first, cached) == 0
    assert_same(run(wider, cached), run(wider))


def test_a_new_candidate_is_the_only_one_fitted(make_work, assert_same, fits, cached):
    run(make_work(SVR(), [{"C": 1.0}, {"C": 2.0}]), cached)
    wider = make_work(SVR(C=2.0), [{"C": 9.0}, {}, {"C": 1.0}])
    assert fits.of(wider, cached) == 3
    assert_same(fits.outcome, run(wider))


def test_ensembles_are_resumed(make_work, assert_same, fits, cached):
    work = make_work(RandomForestClassifier(), [{"n_estimators": n} for n in (2, 3)])
    first = run(work, cached)
    assert fits.of(work, cached) == 0
    assert_same(fits.outcome, first)


def nudged(values):
    values = values.copy()
    values.flat[5] += 1e-9
    return values


CHANGES = {
    "X": lambda work: replace(work, X=nudged(work.X)),
    "y": lambda work: replace(work, y=nudged(work.y)),
    "weights": lambda work: replace(work, weights=np.ones(60)),
    "columns": lambda work: replace(work, columns=[np.arange(3)]),
    "held-out rows": lambda work: replace(work, folds=Folds.from_labels(np.arange(60) // 20, scheme="kfold")),
    "training rows": lambda work: replace(
        work, folds=replace(work.folds, excluding=lambda split: np.array([7]))
    ),
    "prefix": lambda work: replace(work, grid=[{"pca__n_components": 3}]),
    "template": lambda work: replace(work, estimator=make_pipeline(PCA(2), SVR(gamma=0.3))),
}


@pytest.mark.parametrize("change", CHANGES)
def test_nothing_stale_is_reused(make_work, fits, cached, change):
    work = make_work(make_pipeline(PCA(2), SVR()))
    run(work, cached)
    assert fits.of(CHANGES[change](work), cached) == 3
    assert fits.of(work, cached) == 0


def test_another_seed_or_library_version_reuses_nothing(make_work, fits, cached, monkeypatch):
    run(work := make_work(SVR()), cached)
    assert fits.of(work, replace(cached, seed=1)) == 3
    monkeypatch.setattr("sklearn.__version__", "9.0")
    assert fits.of(work, cached) == 3


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, sparse.csr_array])
def test_frames_and_sparse_rows_are_known_by_their_values(make_work, fits, cached, kind):
    work = make_work(SVR())
    counts = [fits.of(replace(work, X=kind(X)), cached) for X in (work.X, work.X.copy(), nudged(work.X))]
    assert counts == [3, 0, 3]


SCRIPT = """
import functools
import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
SHIFT = 1

@functools.cache
def power():
    return 2

def helper(y, scale=3):
    return np.mean(y) ** power() * scale + SHIFT

def multiply(factor):
    return lambda value: value * factor

class Base(RegressorMixin, BaseEstimator):
    offset = 4

    def predict(self, X):
        return np.full(len(X), self.mean_ + self.offset + 5)

class Mine(Base):
    def __init__(self, finish=multiply(6)):
        self.finish = finish

    def fit(self, X, y, sample_weight=None):
        super().get_params()
        self.mean_ = self.finish(helper(y))
        return self
"""


@pytest.mark.parametrize("digit", "123456")
def test_edited_model_code_reuses_nothing(make_work, fits, cached, digit):
    def defined(source):
        exec(source, space := {"__name__": "notebook"})
        return make_work(space["Mine"]())

    sources = (SCRIPT, "# a comment\n" + SCRIPT, SCRIPT.replace(digit, "9"))
    assert [fits.of(defined(source), cached) for source in sources] == [3, 0, 3]


def test_a_module_that_the_model_imports_is_watched(make_work, fits, cached, tmp_path, monkeypatch):
    def scale(X):
        import field_constants

        return X * field_constants.FACTOR

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    work, counts = make_work(make_pipeline(FunctionTransformer(scale), SVR())), []
    for factor in (2, 2, 3):
        (tmp_path / "field_constants.py").write_text(f"FACTOR = {factor}")
        importlib.invalidate_caches()
        counts.append(fits.of(work, cached))
        del sys.modules["field_constants"]
    assert counts == [3, 0, 3]


def test_what_a_frozen_step_has_learned_is_watched(make_work, fits, cached):
    X = np.random.default_rng(1).normal(size=(9, 4))
    steps = [FrozenEstimator(PCA(2).fit(rows)) for rows in (X, X, X[:5])]
    assert [fits.of(make_work(make_pipeline(step, SVR())), cached) for step in steps] == [3, 0, 3]


def test_what_a_model_inside_a_function_has_learned_is_watched(make_work, fits, cached):
    def work(rows):
        trained = PCA(2).fit(rows)
        return make_work(make_pipeline(FunctionTransformer(lambda X: trained.transform(X)), SVR()))

    X = np.random.default_rng(1).normal(size=(9, 4))
    assert [fits.of(work(rows), cached) for rows in (X, X, X[:5])] == [3, 0, 3]


def test_fits_that_an_engine_hands_back_are_resumed(make_work, assert_same, fits, cached, monkeypatch):
    monkeypatch.setattr(checkpoints, "SLOW_SECONDS", 0)
    work = make_work(LogisticRegression(max_iter=1))
    unbroken, fits.most = run(work), 2
    with pytest.raises(KeyboardInterrupt):
        fits.of(work, cached)
    assert fits.of(work, cached) == 1
    assert_same(fits.outcome, unbroken)


LOCK = threading.Lock()


class Locking(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        with LOCK:
            return self

    def predict(self, X):
        return X[:, 0]


def test_a_model_that_cannot_be_read_is_never_reused(make_work, fits, cached):
    assert [fits.of(make_work(Locking()), cached) for _ in range(2)] == [3, 3]


@pytest.mark.parametrize("steps", [[], [PCA(2)]])
def test_fast_engines_use_the_cache_only_when_slow(make_work, assert_same, cached, monkeypatch, steps):
    from foldwise.engines.linear import ENGINES

    work = make_work(make_pipeline(*steps, Ridge()), [{"ridge__alpha": 1}, {"ridge__alpha": 2}])
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "SLOW_SECONDS", np.inf)
        patch.setattr(checkpoints.Fingerprints, "of", None)
        run(work, cached)
    assert not cached.cache.folder.exists()
    monkeypatch.setattr(checkpoints, "SLOW_SECONDS", 0)
    first = run(work, cached)
    monkeypatch.setattr(type(ENGINES[0]), "run", None)
    assert_same(run(work, cached), first)


def test_leave_one_out_writes_one_file(make_work, cached):
    run(make_work(SVR(), k=60), cached)
    assert list(cached.cache.folder.iterdir()) == [cached.cache.path]


def test_slow_fits_that_end_together_are_saved_without_waiting_for_the_end(make_work, cached, monkeypatch):
    """On Ctrl-C, a run on another thread is left as it is."""
    now = [0.0]
    monkeypatch.setattr(checkpoints, "monotonic", lambda: now[0])
    saved, seen = [], []
    monkeypatch.setattr(FitCache, "save", lambda self, records: saved.extend(records))

    def progress(name, done, total):
        seen.append((done, len(saved)))
        now[0] += 60 * (done % 2 == 0)

    run(make_work(SVR(), [{}]), replace(cached, progress=progress))
    assert len(seen) > 2 and all(done == kept for done, kept in seen)
