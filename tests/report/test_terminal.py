from io import StringIO

import pytest
from rich.console import Console

from foldwise.report import lookups, meanings, terminal, text
from foldwise.report.methods import paragraph
from foldwise.tables.tabular import html_table


def candidate(name, brier, error, *, fitted=(None, None), failure=None):
    metrics = {
        metric: {"score": score, "mean": score, "sd": 0.05, "train_mean": train, "train_sd": 0.01}
        for metric, score, train in zip(("brier", "error"), (brier, error), fitted, strict=True)
    }
    about = {"name": name, "model": name.split()[0], "params": {}, "threshold": 0.4}
    return about | {"score": brier, "failure": failure, "metrics": metrics}


@pytest.fixture
def result():
    terms = [("(intercept)", -0.9712, 0.171), ("nitrate", 0.26741, 0.0204)]
    return {
        "version": "1.0",
        "versions": {"scikit-learn": "1.9"},
        "seed": 0,
        "roles": {
            "groups": "reef",
            "time": None,
            "coords": None,
            "weights": None,
            "presence_background": False,
        },
        "question": {"groups": "new"},
        "rasters": None,
        "models": {},
        "geographic_null": None,
        "scores_by": [],
        "counts": False,
        "target": "status",
        "task": "classification",
        "classes": ["bare", "kelp"],
        "positive": "kelp",
        "metric": "brier",
        "better": "lower",
        "features": ["nitrate"],
        "notes": ["Left out of the predictors as identifiers: 'tag'."],
        "rows": {"read": 302, "used": 300, "train": 240, "test": 60, "left_out": 0},
        "presences": None,
        "test_design": "whole groups",
        "cv": {
            "scheme": "kfold",
            "description": "10-fold cross-validation",
            "purpose": "new groups",
            "never_validated": 0,
            "sampling_error": None,
        },
        "candidates": [
            candidate("baseline", 0.24712, 0.44167),
            candidate("knn (k=1)", 0.31, 0.31),
            candidate("knn (k=12)", 0.17391, 0.23333),
            candidate("logistic (C=1)", 0.16712, 0.22917, fitted=(0.16301, 0.22512)),
            candidate("svm", None, None, failure="it did not converge"),
        ],
        "selected": {
            "name": "logistic (C=1)",
            "params": {},
            "model": "logistic",
            "features": ["nitrate"],
            "columns": ["nitrate"],
            "index": 3,
            "ground": "best",
            "rule": "best",
            "ties": [],
            "members": None,
            "threshold": 0.41937,
            "tuned_for": "tss",
        },
        "estimate": {
            "value": 0.18234,
            "low": 0.14121,
            "high": 0.22345,
            "method": "bootstrap of groups",
            "purpose": "new groups",
        },
        "intervals": [],
        **dict.fromkeys(("importance", "learning_curve", "nested", "permutation")),
        "baseline": {
            "rule": None,
            "score": 0.24712,
            "difference": -0.06478,
            "low": -0.1,
            "high": -0.02,
            "beaten": True,
        },
        "comparison": [
            {"name": "knn (k=12)", "low": -0.02, "high": 0.03, "indistinguishable": True},
            {"name": "baseline", "low": 0.02, "high": 0.14, "indistinguishable": False},
        ],
        "random_folds": {"score": 0.12345},
        "coefficients": {
            "link": "logit",
            "terms": [{"outcome": None, "term": term, "value": value, "sd": sd} for term, value, sd in terms],
        },
        "findings": [{"code": "rare-class", "message": "It is rare.", "remedy": "Find more."}],
        "test": None,
        "further": None,
        "opened": 0,
        "test_caveats": [],
    }


@pytest.fixture
def tested(result):
    test = {"score": 0.2104, "low": 0.151, "high": 0.282, "method": "bootstrap of groups"}
    test |= {"baseline": None, "prediction_intervals": None, "error_matrix": None}
    return result | {
        "test": test
        | {"metrics": {"brier": 0.2104, "error": 0.3}, "rows": result["rows"]["test"], "notes": []},
        "opened": 2,
        "findings": [],
    }


def printed(show, result, *steps, width=80):
    console = Console(file=StringIO(), width=width, color_system=None)
    show(result, console, steps)
    return console.file.getvalue()


SELECTED = """\
Predicting status from nitrate; 'kelp' is the positive class, against 'bare'.
300 of 302 rows: 240 for training and validation, 60 sealed for the test. The
test set is whole groups.
5 candidates, by 10-fold cross-validation.
Left out of the predictors as identifiers: 'tag'.

The best of each model, by validation Brier score (lower is better)
  Model           Brier score  Error rate
  logistic (C=1)        0.167       22.9%  chosen
  knn (k=12)            0.174       23.3%  can't be told apart
  baseline              0.247       44.2%  worse
  svm                       –           –  failed
  Each model has a threshold of its own, tuned on these rows, which flatters
  them all.
  1 candidate of svm failed: it did not converge.

The chosen model's scores
               Training  Validation
  Brier score     0.163       0.167
  Error rate      0.225       0.229

Coefficients on the log-odds of 'kelp', per unit of each predictor
  Term         Coefficient
  (intercept)       -0.971
  nitrate            0.267

Chosen  logistic (C=1), because it has the lowest Brier score. It predicts
        'kelp' from a probability of 0.419, tuned for TSS.
Expect  Brier score 0.182 (95% interval 0.141 to 0.223) for new groups.
        It allows for the luck of picking one of 5 candidates (bootstrap of
        groups).
        The baseline, which ignores every predictor, scores 0.247; the chosen
        model is clearly better, with a gain of 0.065 (95% interval 0.020 to
        0.100).
        Random folds give 0.123, but they ignore the groups.

Check   It is rare. [rare-class]
        Find more.

Next    foldwise test kelp.study
        foldwise report kelp.study
"""

TESTED = """\
Predicting status from nitrate; 'kelp' is the positive class, against 'bare'.

The chosen model's scores
               Training  Validation   Test
  Brier score     0.163       0.167  0.210
  Error rate      0.225       0.229  0.300

Chosen  logistic (C=1), because it has the lowest Brier score. It predicts
        'kelp' from a probability of 0.419, tuned for TSS.
Expect  Brier score 0.182 (95% interval 0.141 to 0.223) for new groups.
Test    Brier score 0.210 (95% interval 0.151 to 0.282) on 60 sealed rows.
        It got 30.0% of them wrong.
Seal    The test set has been opened 2 times, so its score may flatter the
        choice.
"""


def test_a_selection(result):
    assert (
        printed(terminal.show, result, "foldwise test kelp.study", "foldwise report kelp.study") == SELECTED
    )


def test_a_test(tested):
    assert printed(terminal.show_test, tested) == TESTED


def test_the_methods_paragraph(tested):
    for each, params in zip(tested["candidates"][1:], ({"k": 1}, {"k": 9}, {"C": 1}), strict=False):
        each["params"] = params
    tested["selected"]["params"] = {"C": 1}
    assert paragraph(tested) == (
        "We modelled status (positive class: kelp) from nitrate, using 300 observations (2 more could not "
        "be used), grouped by reef. Before any fitting, 60 were set aside as a test set: whole groups. "
        "On the 240 training "
        "observations we compared 5 candidate models by 10-fold cross-validation, fitting each anew in "
        "every split. The candidates were a baseline without predictors; "
        "k-nearest neighbours (k = 1 or 9); penalised"
        " logistic regression (an inverse penalty of 1); and svm. We selected penalised logistic regression"
        " with an inverse penalty of 1, because it had the lowest Brier score. The probability threshold "
        "was 0.419, tuned for TSS. Its expected Brier score for new groups was 0.182 (95% interval 0.141 to"
        " 0.223), estimated by bootstrap of groups (Tsamardinos et al. 2018); "
        "in validation a baseline without predictors scored 0.247, so the model had a gain of 0.065 (95% "
        "interval 0.020 to 0.100). Refitted to"
        " all training observations, it had a test Brier score of 0.210 (95% interval 0.151 to 0.282). The "
        "test set was used 2 times in all, and its interval is from a bootstrap of groups. "
        "The final model, which makes the predictions, was then refitted "
        "to all 300 observations, the test set included. "
        "The analysis used foldwise 1.0 with scikit-learn 1.9 (Pedregosa "
        "et al. 2011), and random seed 0."
    )


def test_a_withheld_interval_says_why(result):
    result["estimate"] |= {"low": None, "high": None, "reason": "there are only 3 groups"}
    result["baseline"] |= {"low": None, "high": None, "beaten": None}
    verdict = text.verdict(result)
    assert "No interval is given: there are only 3 groups." in verdict
    assert "95%" not in verdict and "clearly" not in verdict + text.gist(result)


def test_the_winning_score_is_never_what_to_expect(result):
    for words in (text.verdict(result), text.gist(result), paragraph(result)):
        assert "0.18" in words and "0.17" not in words and "0.167" not in words


@pytest.mark.parametrize(("opened", "words"), [(1, "opened once, for another"), (3, "opened 3 times")])
def test_an_opened_seal_shows_without_a_test(result, opened, words):
    result["opened"] = opened
    assert all(
        words in each for each in (printed(terminal.show, result), text.verdict(result), paragraph(result))
    )


def test_users_text_stays_text(everything, awkward):
    result = everything[0]
    for words in (printed(terminal.show, result, awkward, width=200), text.verdict(result)):
        assert "\x1b" not in words
        assert "_<img src=x>$\\a$[/b]\\x1b[2J海" in words


def test_a_narrow_terminal_loses_nothing_and_keeps_commands_whole(result):
    command = "foldwise test a-study-with-a-name-that-is-longer-than-the-terminal.study"
    *lines, last = printed(terminal.show, result, command, width=50).splitlines()
    assert max(map(len, lines)) <= 50 and not any("…" in line for line in lines)
    assert last.endswith(command)


def test_a_notebook_table():
    table = html_table([{"<b>": "a & b", "score": 0.123456, "none": None}] * 100)
    assert "<th>&lt;b&gt;</th>" in table and "The first 60 of 100 rows" in table
    assert table.count("<td>a &amp; b</td><td>0.1235</td><td></td>") == 60


def test_an_own_metric_can_be_best_at_zero(result):
    result |= {"metric": "bias", "better": "zero", "comparison": []}
    result["candidates"] = [candidate("a", -0.5, 0), candidate("b", 0.1, 0)]
    result["selected"]["index"] = 1
    assert meanings.measure(result) == "bias (nearer zero is better)"
    assert [each["name"] for each in lookups.best_of_each(result)] == ["b", "a"]
