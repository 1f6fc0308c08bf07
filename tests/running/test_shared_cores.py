"""Work on threads, fits that are used twice and plots drawn aside all give the plain way's answer."""

import _thread
import json
import pickle
import signal
import subprocess
import sys
import threading
import time
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

import foldwise as fw
from foldwise import running
from foldwise.models.builtin.extratrees.estimator import ExtraTreesRegressor
from foldwise.models.estimators.warned import collecting_warnings, diverting_warnings
from foldwise.report import drawing, page
from foldwise.running.ordered_progress import OrderedProgress
from foldwise.running.shared_cores import on_shared_cores, side_by_side

SURVEY = Path(__file__).parents[1] / "released" / "format-1" / "survey.csv"


def survey(target, **roles):
    return fw.Dataset(
        SURVEY, target=target, features=["depth", "cover", "habitat"], adopt_coords=False, **roles
    )


def test_nested_jobs_keep_their_order_and_use_just_the_cores_given():
    lock, active, most = threading.Lock(), [0], [0]
    both = threading.Barrier(2)

    def inner(value):
        with lock:
            active[0] += 1
            most[0] = max(most[0], active[0])
        if value[1] < 0:
            both.wait(timeout=30)  # which only two at once can pass
        time.sleep(0.002)
        with lock:
            active[0] -= 1
        return value

    def outer(number):
        return on_shared_cores([partial(inner, (number, part)) for part in range(4)])

    assert side_by_side([partial(outer, number) for number in range(5)], 2) == [
        [(number, part) for part in range(4)] for number in range(5)
    ]
    side_by_side([partial(inner, (0, -1))] * 2, 2)
    assert most == [2]


@pytest.fixture
def ctrl_c():
    """A shell has its background jobs ignore Ctrl-C."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_error_or_ctrl_c_reaches_the_caller_and_no_further_job_starts(error, ctrl_c):
    started, may_end, before = [], threading.Event(), set(threading.enumerate())
    both_begun = threading.Barrier(2)  # or the steps could take every core before the failure gets one

    def steps():
        both_begun.wait(30)
        on_shared_cores([partial(step, number) for number in range(9)])

    def step(number):
        started.append(number)
        may_end.wait(30)

    def fail():
        both_begun.wait(30)
        if error is ValueError:
            raise ValueError
        _thread.interrupt_main()
        may_end.wait(30)

    with pytest.raises(error):
        side_by_side([steps, fail], 3)
    may_end.set()
    deadline = time.monotonic() + 30
    while set(threading.enumerate()) - before:  # one may be just starting, and can't be joined yet
        assert time.monotonic() < deadline, "a thread never ended"
        time.sleep(0.01)
    assert len(started) <= 3


def test_progress_is_told_job_by_job():
    told = []
    progress = OrderedProgress(lambda *report: told.append(report), 2)
    progress.of(1)("second", 1, 1)
    progress.finish(1)
    progress.of(0)("first", 1, 1)
    assert told == [("first", 1, 1)]
    progress.finish(0)
    assert told == [("first", 1, 1), ("second", 1, 1)]


@pytest.mark.slow
@pytest.mark.parametrize(("target", "roles"), [("mass", {"groups": "site"}), ("seen", {"weights": "hours"})])
def test_two_cores_give_the_result_of_one(target, roles):
    with threadpool_limits(2, user_api="blas"):  # as on a user's machine
        one, two = (fw.evaluate(survey(target, **roles), n_jobs=jobs).select() for jobs in (1, 2))
        assert json.dumps(one.report_values()) == json.dumps(two.report_values())


@pytest.mark.slow
@pytest.mark.parametrize(("target", "roles"), [("fish", {"effort": "hours"}), ("zone", {"time": "date"})])
def test_a_fit_kept_from_the_folds_predicts_as_a_new_one(target, roles):
    held_out = fw.evaluate(survey(target, **roles)).held_out
    data, settings, split = held_out.data, running.RunSettings(), held_out.folds.n_splits - 1
    rows, kept = data.take(held_out.folds.train(split)), held_out.fold_fits.on(split)
    assert {"kernel", "extratrees", "lightgbm"} <= {candidate.model for candidate in kept}
    for candidate in kept:
        # Under another seed, only a fit that was kept could agree.
        reused = running.fit(candidate, rows, replace(settings, seed=1), kept).predict(data)
        for name, values in candidate.fit(rows, 0).predict(data).arrays.items():
            np.testing.assert_allclose(reused.arrays[name], values, rtol=1e-9, atol=1e-12)
    assert not pickle.loads(pickle.dumps(held_out)).fold_fits.on(split)


@pytest.mark.slow
def test_plots_drawn_aside_are_the_same_and_a_dead_process_loses_nothing(monkeypatch):
    values = fw.evaluate(survey("seen"), "logistic:C=1,3").select().report_values()
    here = page.render(*values)
    monkeypatch.setattr(drawing, "_process_count", lambda jobs: 2)
    with drawing.drawing_aside(-1):
        processes = list(drawing._processes)
        assert page.render(*values) == here and drawing._processes == processes
        processes[0].kill()
        assert page.render(*values) == here
    assert all(process.poll() is not None for process in processes)


@pytest.mark.slow
def test_a_drawing_process_ends_with_its_input():
    command = [sys.executable, "-m", "foldwise.report.figures"]
    assert subprocess.run(command, input=b"", timeout=120).returncode == 0


@pytest.mark.slow
def test_a_warning_and_a_failure_on_a_thread_are_reported(monkeypatch):
    def warn(self, X, y):
        warnings.warn("odd trees", stacklevel=1)
        return fit(self, X, y)

    def fail(self, X, y):
        raise MemoryError("no room")

    fit = ExtraTreesRegressor.fit
    monkeypatch.setattr(ExtraTreesRegressor, "fit", warn)
    assert "extratrees warned: odd trees" in fw.evaluate(survey("mass"), n_jobs=2).select().to_dict()["notes"]
    monkeypatch.setattr(ExtraTreesRegressor, "fit", fail)
    assert list(fw.evaluate(survey("mass"), n_jobs=2).held_out.failures.values()) == ["MemoryError: no room"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kept", [slice(0), slice(1, None)], ids=["no filter", "all but the first"])
def test_filters_that_another_thread_is_rebuilding_change_no_warning(kept):
    with diverting_warnings, collecting_warnings() as warned:
        warnings.filters[:] = warnings.filters[kept]
        Parallel()([delayed(warnings.warn)("odd trees")])
    assert warned == [("UserWarning", "odd trees")]


def test_a_repeated_warning_is_collected_while_the_filters_are_empty():
    with diverting_warnings:
        warnings.resetwarnings()
        for _ in range(2):
            with collecting_warnings() as warned:
                warnings.warn("odd trees", stacklevel=1)
            assert warned == [("UserWarning", "odd trees")]
    assert warnings.defaultaction == "default"
