"""A study through crashes, damage, a full disk and other processes."""

import errno
import json
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import foldwise as fw
from foldwise.store.folder import digest_of

SELECT = "select kelp.csv --target status --cv kfold:k=3 --no-learning-curve --study study"
FIRST, SECOND = f"{SELECT} --model logistic:C=1", f"{SELECT} --model knn:k=5"


class Crash(BaseException):
    pass


def failing_at(number, error, monkeypatch):
    """Make the `number`th write to disk fail, and return the list of those attempted."""
    calls, fsync = [], os.fsync

    def failing(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):  # that comes after the write
            return
        calls.append(descriptor)
        if len(calls) == number:
            raise error
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", failing)
    return calls


@pytest.fixture
def plain_report(monkeypatch):
    monkeypatch.setattr("foldwise.report.page.render", lambda result, evidence: "")


@pytest.mark.slow
def test_a_crash_at_any_write_leaves_a_study_that_finishes_the_same(foldwise, monkeypatch, plain_report):
    words = f"{FIRST} --test --json"
    with monkeypatch.context() as patch:
        writes = failing_at(0, None, patch)
        unbroken = foldwise(words).json
    assert len(writes) >= 8
    for number in range(1, len(writes) + 1):
        shutil.rmtree("study")
        with monkeypatch.context() as patch, pytest.raises(Crash):
            failing_at(number, Crash(), patch)
            foldwise(words)
        assert foldwise(words).json == unbroken


@pytest.mark.slow
def test_a_full_disk_is_named_and_loses_nothing(foldwise, monkeypatch, plain_report):
    first = foldwise(f"{FIRST} --json").json
    for number in range(1, 7):
        with monkeypatch.context() as patch:
            failing_at(number, OSError(errno.ENOSPC, "No space left on device"), patch)
            ending = foldwise(SECOND)
        assert ending.code == 2 and "No space left" in ending.err
        assert fw.open_study("study").to_dict() == first
    assert foldwise("test study").code == 0


@pytest.mark.slow
def test_every_damaged_file_is_named_and_all_but_the_seal_are_remade(foldwise, plain_report):
    foldwise(FIRST)
    shutil.copytree("study", "intact")
    readers = ["test study", "held-out study -o out.csv", "predict study kelp.csv -o out.csv"]
    for file in [Path("study/study.json"), *Path("study/files").iterdir()]:
        shutil.rmtree("study")
        shutil.copytree("intact", "study")
        file.write_bytes(file.read_bytes().replace(b"a", b"b"))
        sealed = file.name.startswith(("study", "seal"))
        endings = (foldwise(each) for each in ([FIRST] if sealed else readers))
        ending = next(each for each in endings if each.code)
        assert ending.code == 2 and file.name in ending.err
        assert sealed or not any(foldwise(each).code for each in (FIRST, *readers))


def test_a_lost_manifest_never_means_a_new_test_set(foldwise, plain_report):
    foldwise(f"{FIRST} --test")
    Path("study/study.json").unlink()
    assert "study.json" in foldwise(f"{SECOND} --test").err


def test_a_second_process_is_turned_away(foldwise, plain_report):
    foldwise(FIRST)
    script = "import filelock, sys\nwith filelock.FileLock('study/lock'): print(flush=True); sys.stdin.read()"
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        assert all("Another foldwise process" in foldwise(words).err for words in (SECOND, "test study"))
        assert foldwise("predict study kelp.csv -o out.csv").code == 0
    assert foldwise("test study").code == 0


def rewrite_manifest(change):
    manifest = json.loads(Path("study/study.json").read_text())
    del manifest["checksum"]
    change(manifest)
    Path("study/study.json").write_text(json.dumps({**manifest, "checksum": digest_of(manifest)}))


@pytest.mark.parametrize(
    "name", ["os.system", "sklearn.datasets.load_files", "sklearn.pipeline.check_memory"]
)
def test_a_recipe_can_only_name_estimators(foldwise, plain_report, name):
    foldwise(FIRST)
    rewrite_manifest(
        lambda each: each["selection"]["recipe"].update(estimator={"estimator": name, "settings": {}})
    )
    assert "never runs stored code" in foldwise("predict study kelp.csv -o out.csv").err


def test_a_later_format_asks_for_an_upgrade(foldwise, plain_report):
    foldwise(FIRST)
    rewrite_manifest(lambda each: each.update(format=99))
    assert "upgrade foldwise" in foldwise("report study").err


@pytest.mark.slow
def test_kills_at_random_moments(root):
    ending = subprocess.run(
        [sys.executable, root / "benchmarks/kills.py", "--kills", "3"], capture_output=True, text=True
    )
    assert ending.returncode == 0 and "3 kills" in ending.stdout, ending.stdout + ending.stderr
