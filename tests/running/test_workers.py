"""Models are defined inside functions here, as in a notebook, so workers can't import them."""

import os
import signal
import socket
import sys
import threading
import time
import warnings
from dataclasses import replace
from importlib.metadata import version

import joblib
import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline
from sklearn.svm import SVR

from foldwise.core.errors import InputError
from foldwise.core.folds import Folds
from foldwise.running import RunSettings, Work, cluster, run, workers

TWO = RunSettings(n_jobs=2)


def reporter(what):
    """An estimator that predicts `what(self)`, as found while fitting."""

    class Reporter(RegressorMixin, BaseEstimator):
        def __init__(self, n_jobs=-1):
            self.n_jobs = n_jobs

        def fit(self, X, y):
            self.found_ = what(self)
            return self

        def predict(self, X):
            return np.full(len(X), self.found_)

    return Reporter()


def found(outcome):
    assert not outcome.failures
    return set(outcome.predictions.predicted.ravel().tolist())


@pytest.fixture
def mixed(make_work):
    """Engines, an ensemble, a failure and a warning, with and without preprocessing."""
    forest = RandomForestRegressor()
    grid = [
        {"model__alpha": 2},
        {"model": forest, "model__n_estimators": 2},
        {"model": forest, "model__n_estimators": 4},
        {"model": SVR(max_iter=1), "pca": None},
        {"model": SVR(C=-1)},
    ]
    return make_work(Pipeline([("pca", PCA(2)), ("model", Ridge())]), grid, k=5)


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(workers, "START_SECONDS", 0)
    monkeypatch.setattr(workers, "TRIAL_SECONDS", 0)


def test_a_job_too_small_to_gain_starts_no_workers(make_work, monkeypatch):
    monkeypatch.setattr(workers, "TRIAL_SECONDS", 600)
    assert found(run(make_work(reporter(lambda self: os.getpid())), TWO)) == {os.getpid()}


def test_processes_change_nothing(mixed, assert_same, eager):
    callers = set()
    parallel = run(mixed, replace(TWO, progress=lambda *call: callers.add(threading.get_ident())))
    assert_same(parallel, run(mixed))
    assert (list(parallel.failures), len(parallel.warnings)) == ([4], 1)
    assert callers == {threading.get_ident()}


def test_workers_start_no_workers_and_share_one_copy_of_the_table(make_work, eager, monkeypatch):
    sent, here = [], os.getpid()
    monkeypatch.setattr(Work, "__getstate__", lambda self: sent.append(1) or vars(self), raising=False)
    work = make_work(reporter(lambda self: 0 if os.getpid() == here else self.n_jobs), k=6)
    assert found(run(work, TWO)) == {0, 1}
    assert len(sent) == 1


def test_a_dead_process_gets_a_clear_message(make_work, eager):
    here = os.getpid()
    with pytest.raises(InputError, match="worker process died"):
        run(make_work(reporter(lambda self: os.getpid() == here or os._exit(1))), TWO)


def test_forests_grow_on_threads(make_work, assert_same, monkeypatch):
    work = make_work(RandomForestClassifier(3), [{}, {"max_depth": 2}], n=2_000)
    monkeypatch.setattr(workers, "CELLS_PER_THREAD", 1_000)
    serial, threads, real = run(work), set(), RandomForestClassifier.fit
    monkeypatch.setattr(
        RandomForestClassifier,
        "fit",
        lambda *arguments: threads.add(threading.get_ident()) or real(*arguments),
    )
    before = (list(warnings.filters), warnings.showwarning)
    assert_same(run(work, TWO), serial)
    assert len(threads - {threading.get_ident()}) == 2
    assert (warnings.filters, warnings.showwarning) == before


def test_joblibs_configuration_is_followed(mixed, make_work, assert_same):
    with joblib.parallel_config(backend="threading", n_jobs=2):
        settings = RunSettings(n_jobs=None)
        outcome, places = run(mixed, settings), run(make_work(reporter(lambda self: self.n_jobs)), settings)
    assert_same(outcome, run(mixed))
    assert found(places) == {1}


def test_a_single_split_is_shared_among_workers(make_work):
    together = threading.Barrier(2, timeout=60)
    estimator = Pipeline([("pca", PCA(2)), ("model", reporter(lambda self: together.wait()))])
    work = make_work(estimator, [{}, {}], folds=Folds.from_labels(np.arange(60) % 2 - 1, scheme="holdout"))
    with joblib.parallel_config(backend="threading"):
        assert found(run(work, TWO)) == {0, 1}


def test_no_jobs_is_refused(make_work):
    with pytest.raises(InputError, match="can't be 0"):
        run(make_work(SVR()), RunSettings(n_jobs=0))


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.slow
def test_roles_reach_a_cluster(make_work, client):
    class Dated(RegressorMixin, BaseEstimator):
        def fit(self, X, y, time):
            self.total_ = time.sum()
            return self

        def predict(self, X, time):
            return time + self.total_

    time = np.arange(60.0)
    work = make_work(Dated(), roles={"time": time})
    expected = np.concatenate([time[held_out] + time[train].sum() for train, held_out in work.folds])
    outcome = run(work, RunSettings(scheduler=client.scheduler.address))
    np.testing.assert_array_equal(outcome.predictions.predicted[0], expected)


@pytest.mark.slow
def test_a_cluster_changes_nothing_and_gets_the_table_once(mixed, assert_same, client, monkeypatch):
    sent = []
    monkeypatch.setattr(
        Work, "__getstate__", lambda self: sent.append(self.folds) or vars(self), raising=False
    )
    assert_same(run(mixed, RunSettings(scheduler=client.scheduler.address)), run(mixed))
    # The scheduler shares this process, and passes the table on to the first worker.
    assert 1 <= len(sent) <= 3


def test_joblibs_dask_backend_is_followed(make_work, client):
    with joblib.parallel_config(backend="dask", client=client):
        outcome = run(make_work(reporter(lambda self: os.getpid())))
    assert found(outcome) <= set(client.run(os.getpid).values())


@pytest.mark.slow
def test_workers_killed_mid_run_change_nothing(make_work, assert_same, client):
    work = make_work(reporter(lambda self: time.sleep(0.05) or 1), k=12)
    before, killed = set(client.run(os.getpid).values()), []

    def kill(what, done, total):
        if done == 2:  # both, so that no copy of the table is left
            killed.extend(os.kill(pid, signal.SIGKILL) for pid in before)

    assert_same(run(work, RunSettings(scheduler=client.scheduler.address, progress=kill)), run(work))
    assert len(killed) == 2


@pytest.mark.slow
def test_an_unreachable_scheduler_gets_a_clear_message(make_work, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, but not listening
        with pytest.raises(InputError, match="Can't reach a Dask scheduler"):
            run(make_work(SVR()), RunSettings(scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}"))


@pytest.mark.slow
@pytest.mark.parametrize("package", ["foldwise", "scikit-learn"])
def test_a_worker_with_another_version_is_refused_at_once(make_work, client, tmp_path, package):
    installed = tmp_path / f"{package.replace('-', '_')}-0.0.7.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text(f"Name: {package}\nVersion: 0.0.7\n")
    worker, folder = list(client.nthreads())[:1], str(tmp_path)
    client.run(lambda: sys.path.insert(0, folder), workers=worker)
    try:
        with pytest.raises(InputError, match=f"{package} 0.0.7 and this machine has {version(package)}"):
            run(make_work(SVR()), RunSettings(scheduler=client.scheduler.address))
    finally:
        client.run(lambda: sys.path.remove(folder), workers=worker)
