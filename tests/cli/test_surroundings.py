"""Commands where the console, the pipe or the folder is not the usual one."""

import errno
import os
import shutil
import subprocess
import sys

import pytest

from foldwise.store.folder import StudyFolder


@pytest.fixture
def study(root, tmp_path):
    """One that has been tested."""
    return shutil.copytree(root / "tests/store/format-1", tmp_path / "copy") / "study"


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_closed_pipe_ends_quietly(study, options):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "foldwise", "test", study, *options]
    ended = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (ended.returncode, ended.stderr) == (141, b"")


@pytest.mark.slow
def test_a_console_that_lacks_a_letter_gets_its_escape(study):
    command = [sys.executable, "-m", "foldwise", "report", study, "-o", study.parent / "ж.html"]
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    assert rb"\u0436.html" in subprocess.run(command, capture_output=True, env=environment, check=True).stdout


def test_a_read_only_study_still_gives_what_it_holds(foldwise, study, monkeypatch, contents):
    def refuse(*args, **options):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(type(StudyFolder(study)._lock), "acquire", refuse)
    before = contents(study)
    assert foldwise("test --json", study).json["test"]["opened"] == 1
    assert foldwise("report -o page.html", study).code == 0
    assert foldwise("predict -o out.csv", study, study.parent / "plots.csv").code == 0
    assert contents(study) == before


def test_split_says_that_the_test_rows_were_opened(foldwise, study):
    words = "split --target status --id plot --groups site -o out.csv --study"
    assert "opened 1 time." in foldwise(words, study, study.parent / "plots.csv").out


def test_a_test_target_needs_its_table(foldwise):
    ending = foldwise("select kelp.csv --target status --test-target state")
    assert ending.code == 2 and "--test-data" in ending.err


def test_ctrl_c_leaves_the_study_as_it_was(foldwise, study, monkeypatch, contents):
    def interrupt(*args):
        raise KeyboardInterrupt

    monkeypatch.setattr("foldwise.models.Candidate.fit", interrupt)
    before = contents(study)
    words = "select --target status --id plot --groups site --model knn:k=3 --study"
    ending = foldwise(words, study, study.parent / "plots.csv")
    assert (ending.code, ending.out) == (130, "") and "Stopped. Finished fits" in ending.err
    assert before.items() <= contents(study).items()


def test_targets_too_long_for_a_folder_name_get_a_study_each(foldwise, tmp_path):
    names = ["ж" * 137, "ж" * 136 + "я"]
    rows = "".join(f"{at},{at * at}.5,{at % 7}.5\n" for at in range(30))
    (tmp_path / "a.csv").write_text(f"x,{','.join(names)}\n{rows}", encoding="utf-8")
    for name in names:
        assert foldwise("select a.csv --model linear --json --target", name).json["target"] == name
    assert len(list(tmp_path.glob("a-ж*.study"))) == 2
