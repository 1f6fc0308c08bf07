"""What commit 96ca6f0 gave for one made-up survey under six sets of roles. Never rewrite its files.

Each folder of format-1 holds what these left, with the options in commands.json:

    foldwise select survey.csv OPTIONS --study NAME/study --jobs 1 --test --json > NAME/result.json
    foldwise predict NAME/study later.csv -o NAME/predicted.csv
"""

import json
import re
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from foldwise.cli import run

RELEASED = Path(__file__).parent / "format-1"
OPTIONS = json.loads((RELEASED / "commands.json").read_text())
OF_THE_INSTALLATION = {"version", "versions", "command"}
RESAMPLED = r"comparison|(estimate|baseline)\.(value|difference|low|high)"
# Where a new run departs from the released one, because a fault was mended.
MENDED = {
    "weights": r"\.baseline\.",  # by MAE, the baseline is the median
    "groups": r"\.cv\.description|\.test_design",  # an unclustered sample is said to be split at random
    "three-classes": r"\.test_caveats",  # the test rows are a map's, and the folds are random
    # Trees get standardised predictors, so a value midway between two others may fall the other way.
    "classes": r"\.(?!candidates\[(\d|1[0-5])\]\.score|rows|cv\.(scheme|splits)|selected\.name)",
    "time": rf"\.(candidates\[[23]\]|estimate\.units|random_folds|{RESAMPLED})",
}
INTERVALS = r".*\.(low|high)$|\.indistinguishable|\.comparison\[\d\]\.indistinguishable"  # they adapt now
REWORDED_NOTES = "'lon' and 'lat' |The test rows were drawn to ask"

pytestmark = pytest.mark.parametrize("name", OPTIONS)


@pytest.fixture
def foldwise(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "copy"))
    monkeypatch.setattr("foldwise.report.page.render", lambda *values: "")

    def call(words):
        code = run(words.split())
        out, err = capsys.readouterr()
        assert code == 0, err
        return out

    return call


def differences(released, today, path=""):
    """Where today's result departs from the released one. It may have more keys."""
    if isinstance(released, dict) and isinstance(today, dict):
        for key in released.keys() - OF_THE_INSTALLATION:
            yield from differences(released[key], today.get(key, "(absent)"), f"{path}.{key}")
    elif isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        for position, pair in enumerate(zip(released, today, strict=True)):
            yield from differences(*pair, f"{path}[{position}]")
    elif today != (pytest.approx(released, rel=1e-6, abs=1e-9) if isinstance(released, float) else released):
        yield path, released, today


def assert_as_released(name, printed, *, new_run=True):
    # That release counted the target's values in the sealed rows too.
    texts = Path(name, "result.json").read_text(), printed
    released, today = (json.loads(re.sub(r"\d+ (different whole numbers)", r"\1", each)) for each in texts)
    for result in (released, today):
        result["notes"] = [each for each in result["notes"] if not re.match(REWORDED_NOTES, each)]
    mended = "|".join(filter(None, [MENDED.get(name), INTERVALS])) if new_run else None
    assert [each for each in differences(released, today) if not (mended and re.match(mended, each[0]))] == []


def assert_predicts_as_released(foldwise, name, study, options=""):
    foldwise(f"predict {study} later.csv -o out.csv {options}")
    released = pl.read_csv(f"{name}/predicted.csv")
    assert_frame_equal(pl.read_csv("out.csv").select(released.columns), released)


@pytest.mark.slow
def test_a_new_study_gives_the_released_results(foldwise, name):
    if "--cv" in OPTIONS[name]:  # the upgrade step for test rows that follow the roles, and not the folds
        foldwise(f"select survey.csv {OPTIONS[name].partition(' --model')[0]} --model baseline --study new")
    assert_as_released(
        name, foldwise(f"select survey.csv {OPTIONS[name]} --study new --jobs 1 --test --json")
    )
    if name != "classes":
        assert_predicts_as_released(foldwise, name, "new", "--rows training")  # the upgrade step


def test_a_released_study_opens_and_predicts_as_before(foldwise, name):
    assert_as_released(name, foldwise(f"test {name}/study --json"), new_run=False)
    assert_predicts_as_released(foldwise, name, f"{name}/study")


@pytest.mark.slow
def test_a_released_study_returns_its_recorded_test_for_the_same_selection(foldwise, name, capsys):
    (recorded,) = json.loads(Path(name, "study/study.json").read_text())["openings"]
    again = f"select survey.csv {OPTIONS[name]} --study {name}/study --jobs 1 --test --json"
    if name == "classes":  # today's forest is not quite the one that was tested, which the study keeps
        assert run(again.split()) == 3
        capsys.readouterr()
        assert_predicts_as_released(foldwise, name, f"{name}/study")
    else:
        assert_as_released(name, foldwise(again))
    (opening,) = json.loads(Path(name, "study/study.json").read_text())["openings"]
    assert all(opening[entry] == recorded[entry] for entry in ("key", "at", "tests"))
