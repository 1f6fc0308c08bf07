"""What differs on Windows and macOS, as far as it can be checked anywhere."""

import os
import shlex
import stat
import threading
from concurrent.futures import Future
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVR

import foldwise as fw
from foldwise.core.atomic_writes import replacing
from foldwise.core.shell import quoted
from foldwise.running import threads, workers
from foldwise.tables import read_table, write_results

posix = pytest.mark.skipif(os.name != "posix", reason="it looks at POSIX permissions and descriptors")
WORDS = st.text(alphabet="a é'\"\\&>;, (", max_size=8)


def as_windows_reads(word):
    """By the C runtime's rules, checking that cmd.exe meets nothing special outside the quotes."""
    read, inside, slashes, at = "", False, 0, 0
    while at < len(word):
        letter, at = word[at], at + 1
        if letter == "\\":
            slashes += 1
            continue
        if letter != '"':
            assert inside or letter not in " &>;,('"
            read += "\\" * slashes + letter
        elif slashes % 2:
            pytest.fail("cmd.exe would take this escaped quote as the closing one")
        elif inside and word[at : at + 1] == '"':
            read, at = read + "\\" * (slashes // 2) + '"', at + 1
        else:
            read, inside = read + "\\" * (slashes // 2), not inside
        slashes = 0
    return read + "\\" * slashes


@given(WORDS)
def test_a_printed_word_reaches_the_command_whole(word):
    assert as_windows_reads(quoted(word, windows=True)) == word
    assert shlex.split(quoted(word, windows=False)) == [word]


def test_windows_paths_read_as_usual():
    assert quoted(r"C:\data\kelp.study", windows=True) == r"C:\data\kelp.study"
    assert quoted(r"C:\My data\kelp.study", windows=True) == r'"C:\My data\kelp.study"'


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_permissions(tmp_path, mode):
    (path := tmp_path / "sites.csv").write_text("old")
    path.chmod(mode)
    with replacing(path) as file:
        assert not os.fstat(file.fileno()).st_mode & 0o077
        file.write(b"new")
    assert path.read_text() == "new" and stat.S_IMODE(path.stat().st_mode) == mode


@posix
def test_the_file_is_synced_before_the_rename_and_its_folder_after(tmp_path, monkeypatch):
    path, synced = tmp_path / "new.csv", []
    monkeypatch.setattr(
        os, "fsync", lambda it: synced.append((stat.S_ISDIR(os.fstat(it).st_mode), path.exists()))
    )
    with replacing(path) as file:
        file.write(b"new")
    (tmp_path / "plain").touch()
    assert (
        synced == [(False, False), (True, True)]
        and path.stat().st_mode == (tmp_path / "plain").stat().st_mode
    )


@pytest.mark.parametrize(
    ("name", "cell", "marked"), [("site", "Mwanza", False), ("site", "Tromsø", True), ("°C", "a", True)]
)
def test_excel_is_told_of_text_beyond_ascii(tmp_path, name, cell, marked):
    frame = pl.DataFrame({name: [cell, None], "count": [1, 2]})
    write_results(frame, path := tmp_path / "out.csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbf") == marked
    assert read_table(path).column(name).levels == (cell,)


def test_no_wait_is_long(monkeypatch):
    future, timeouts, wait = Future(), [], threads.wait
    monkeypatch.setattr(
        threads, "wait", lambda futures, timeout: (timeouts.append(timeout), wait(futures, timeout))
    )
    threading.Timer(0.3, future.set_result, [7]).start()
    assert threads.result_of(future) == 7 and 0 < max(timeouts) <= 0.1


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="it reads Linux's list of memory maps")
def test_workers_let_go_of_the_table(monkeypatch):
    from multiprocessing import active_children

    monkeypatch.setattr(workers, "START_SECONDS", 0)
    monkeypatch.setattr(workers, "TRIAL_SECONDS", 0)
    X = np.random.default_rng(0).normal(size=(300, 3))
    fw.evaluate(fw.Dataset.from_arrays(X, X[:, 0]), SVR(), n_jobs=2)
    maps = [Path(f"/proc/{each.pid}/maps").read_text() for each in active_children()]
    assert maps and not any(
        "/table" in line and "foldwise-" in line for each in maps for line in each.splitlines()
    )
