"""A new built-in model is one file and one line in the registry, and no other module knows its name."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import foldwise as fw
from foldwise.core.model_names import BUILT_IN_NAMES
from foldwise.models import builtin, list_candidates, named_models
from foldwise.report import methods, references

SOURCE = Path(fw.__file__).parent


@pytest.fixture
def shrunk(monkeypatch):
    """The file counts as one of `models/builtin`, and its name gets a line in the registry."""
    monkeypatch.setattr(builtin, "__path__", [*builtin.__path__, str(Path(__file__).parent / "new_built_in")])
    BUILT_IN_NAMES.append("shrunk")
    yield
    BUILT_IN_NAMES.remove("shrunk")


@pytest.fixture
def trees():
    rng = np.random.default_rng(0)
    girth, height = rng.normal(size=(2, 80))
    volume = 1 + 2 * girth - 3 * height + rng.normal(scale=0.01, size=80)
    return fw.Dataset(pl.DataFrame({"girth": girth, "height": height, "volume": volume}), target="volume")


@pytest.mark.slow
def test_a_new_model_is_compared_stored_reported_and_cited(shrunk, trees, tmp_path):
    study = fw.Study(trees, path=tmp_path / "trees.study")
    selection = study.evaluate(["baseline", "knn:k=5", "shrunk"], cv=4).select()
    assert selection.model == "shrunk"

    stored = fw.open_study(tmp_path / "trees.study")
    result = stored.to_dict()
    tried = [candidate for candidate in result["candidates"] if candidate["model"] == "shrunk"]
    assert [candidate["params"]["shrinkage"] for candidate in tried] == [0.0, 0.2, 0.5]
    assert {candidate["family"] for candidate in tried} == {"linear"}
    assert result["coefficients"]["link"] == "identity"
    slopes = {term["term"]: term["value"] for term in result["coefficients"]["terms"]}
    assert slopes == pytest.approx({"(intercept)": 1, "girth": 2, "height": -3}, abs=0.01)
    assert np.asarray(stored.fit().predict([[1.0, 2.0]])) == pytest.approx([-3], abs=0.02)
    assert stored.test().opened == 1

    paragraph = methods.paragraph(result)
    assert "shrunk least squares (a shrinkage of 0 to 0.5; Copas 1983)" in paragraph
    assert "We selected shrunk least squares with a shrinkage of 0," in paragraph
    page = stored.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Copas, J. B. (1983). Regression, prediction and shrinkage." in page


def test_a_new_model_states_its_order_of_simplicity_and_its_task(shrunk, trees):
    candidates = list_candidates(named_models("shrunk"), trees.data, 60)
    assert min(candidates, key=lambda candidate: candidate.complexity).params == {"shrinkage": 0.5}
    classes = fw.Dataset.from_arrays(np.arange(40.0)[:, None], ["a", "b"] * 20)
    with pytest.raises(fw.InputError, match="'shrunk' model is for regression"):
        fw.evaluate(classes, "shrunk")


def test_every_file_of_a_model_is_registered():
    files = {path.stem for path in (SOURCE / "models" / "builtin").iterdir() if path.name[0] != "_"}
    assert files - {"definition", "parts"} == set(BUILT_IN_NAMES)


def test_the_papers_for_users_own_estimators_have_references():
    cited = "(Ke et al. 2017) (Chen and Guestrin 2016) (Breiman 2001)"
    assert [full.split(",")[0] for full in references.cited_in(cited)] == ["Breiman", "Chen", "Ke"]


@pytest.mark.slow
def test_reading_every_definition_loads_no_estimator():
    script = (
        "import sys; from foldwise.models import built_ins; built_ins(); "
        "assert not {'sklearn', 'scipy', 'lightgbm'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def names_compared(code):
    """The built-in models' names in any comparison or `case`, but for other things that may share one."""
    names = set()
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.MatchValue):
            operands = [node.value]
        elif isinstance(node, ast.Compare) and not re.search(
            "family|library|loss|distribution", ast.unparse(node)
        ):
            operands = [node.left, *node.comparators]
        else:
            continue
        for operand in operands:
            items = getattr(operand, "elts", [operand])
            names |= {item.value for item in items if isinstance(item, ast.Constant)}
    return names & set(BUILT_IN_NAMES)


@pytest.mark.parametrize(
    "code", ["name == 'gam'", "model.estimator in ('gam', 'other')", "match name:\n case 'gam': pass"]
)
def test_a_comparison_with_a_name_is_noticed(code):
    assert names_compared(code) == {"gam"}


def test_no_module_outside_a_models_own_files_tests_its_name():
    compared = {}
    for path in SOURCE.rglob("*.py"):
        place = path.relative_to(SOURCE).with_suffix("")
        names = names_compared(path.read_bytes())
        if place.parts[:2] == ("models", "builtin"):
            names.discard(place.parts[2])
        if place.parts[0] == "report":  # the row labelled "baseline" shows the verdict's rule in its place
            names.discard("baseline")
        if names:
            compared[place.as_posix()] = names
    assert compared == {}
