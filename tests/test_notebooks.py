"""The teaching notebooks run in Jupyter, and show what their text says they do."""

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = pytest.mark.slow


def run(path, *checks):
    """What the notebook prints, and how many pictures it shows. `checks` run as further cells."""
    notebook = nbformat.read(path, as_version=4)
    notebook.cells += map(nbformat.v4.new_code_cell, checks)
    NotebookClient(notebook, resources={"metadata": {"path": path.parent}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    pictures = sum("image/png" in output.get("data", ()) for output in outputs)
    return "".join(output.get("text", "") for output in outputs), pictures


def test_kelp(root):
    printed, pictures = run(
        root / "examples/kelp.ipynb",
        "assert neighbours.scores('error', training=True).score[0] == 0",
        "assert neighbours.scores('error').score[0] > best_k.estimate.value > best_k.score",
    )
    assert pictures == 6 and "on 90 sealed rows" in printed


def test_bloom(root):
    printed, pictures = run(
        root / "examples/bloom.ipynb",
        "assert spread.holdout.std() > 5 * spread.kfold.std()",
        "assert rmse['k-fold'].argmin() == 1",
        "assert rmse['time blocks'].argmin() == rmse['forward'].argmin() == 0",
    )
    assert pictures == 3
    assert printed.index("Fit for this purpose.") < printed.index("Not fit for this purpose.")
