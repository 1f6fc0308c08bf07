import json
import shutil
from dataclasses import dataclass

import pytest

from foldwise.cli import run


@dataclass
class Ending:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


@pytest.fixture
def foldwise(root, tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder that holds kelp.csv."""
    shutil.copy(root / "examples/kelp.csv", tmp_path)
    monkeypatch.chdir(tmp_path)

    def call(words, *more):
        code = run([*words.split(), *map(str, more)])
        return Ending(code, *capsys.readouterr())

    return call


@pytest.fixture
def contents():
    return lambda folder: {
        path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != "lock"
    }
