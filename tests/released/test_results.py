"""A new study gives the figures that commit c585643 gave, under every role. Its wording is free to change.

record.py has the cases, and wrote format-2/snapshots. Rewrite a snapshot only for a change that the
changelog announces.
"""

import json
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

record = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("record.py"))))
BEFORE_ANY_FIT = ("task", "classes", "positive", "roles", "rows", "metric", "better", "cv", "splits")
CLOSED_FORM = re.compile(r"(baseline|linear|ridge|knn|(log )?kriging)\b")


def under_any_release(snapshot):
    """The rows, the folds, and the scores that no tree or iterative solver has a part in."""
    scores = zip(snapshot["candidates"], snapshot["scores"], strict=True)
    closed_form = {name: score for name, score in scores if CLOSED_FORM.match(name)}
    return {key: snapshot[key] for key in BEFORE_ANY_FIT} | {"scores": closed_form}


@pytest.mark.slow
@pytest.mark.parametrize("name", record.CASES)
def test_a_new_study_gives_the_released_figures(name, tmp_path, monkeypatch, released_defaults):
    monkeypatch.chdir(tmp_path)
    record.copy_tables(tmp_path)
    released, today = json.loads((record.SNAPSHOTS / f"{name}.json").read_text()), record.snapshot(name)
    releases = released.pop("releases")
    record.assert_same(under_any_release(released), under_any_release(today))
    if releases != record.releases() and not all(map(CLOSED_FORM.match, released["candidates"])):
        pytest.skip(f"the rows, folds and closed-form scores are as released; the rest needs {releases}")
    record.assert_same(released, today)


def test_a_changed_figure_is_noticed_but_not_a_new_key_or_other_wording():
    released = record.figures({"test": {"low": 0.5, "high": None, "method": "bootstrap", "rows": [1, 2]}})

    def changes(**changed):
        today = {"low": 0.5, "high": None, "method": "resampling", "rows": [1, 2]} | changed
        return list(record.differences(released, record.figures({"test": today})))

    assert changes(low=0.5000001, more=3) == []
    for changed in ({"low": 0.500001}, {"low": None}, {"high": 1.0}, {"method": None}, {"rows": [1]}):
        assert len(changes(**changed)) == 1
