"""No printed figure is zeroed, far from its value, or out of order."""

import re
from io import StringIO
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from rich.console import Console

import foldwise as fw
from foldwise.core.rounding import figure, share
from foldwise.inference import Estimate
from foldwise.report import page, plots, terminal

NUMBER = r"(-?[\d,]*\d(?:\.\d+)?(?:e[-+]\d+)?)"


def number(written):
    return float(written.replace(",", "").removesuffix("%")) / (100 if written.endswith("%") else 1)


def assert_faithful(pairs):
    """Each pair is a value and how it was written."""
    read = [(value, number(written)) for value, written in pairs]
    for value, shown in read:
        assert abs(shown - value) <= 0.05 * abs(value)
    for (a, shown_a), (b, shown_b) in combinations(sorted(read), 2):
        assert shown_a <= shown_b, (a, b)


def printed(result):
    console = Console(file=StringIO(), width=100, color_system=None)
    terminal.show(result, console)
    return " ".join(console.file.getvalue().split())


@pytest.mark.parametrize(
    ("value", "uncertainty", "written"),
    [
        (0.242857, 0.06, "0.243"),
        (0.242857, 0.12, "0.24"),
        (54321.0, 7000, "54,300"),
        (83.2, 400, "83"),
        (1.14, 2500, "1.1"),
        (-0.0001, 0.5, "-0.00010"),
        (0.99962, 0.1, "0.9996"),
        (1.0, 0.01, "1.000"),
        (-0.0, 0.01, "0.000"),
        (2.263306, None, "2.26"),
        (1.234e-12, None, "1.23e-12"),
        (1.234e20, 1, "1.23e+20"),
        (None, 1, "–"),
    ],
)
def test_digits_follow_the_uncertainty(value, uncertainty, written):
    assert figure(value, uncertainty) == written


def test_a_share_is_none_or_all_only_if_it_is():
    assert [share(each) for each in (0, 0.00042, 0.3, 0.9996, 1)] == ["0%", "0.042%", "30%", "99.96%", "100%"]


def test_any_figures_with_any_uncertainty():
    rng = np.random.default_rng(0)
    for _ in range(400):
        size = rng.choice([-1, 1]) * 10.0 ** rng.choice([0, rng.integers(-15, 16), rng.uniform(-15, 15)])
        values = size * (1 + rng.normal(size=12) * 10 ** rng.uniform(-6, 1, 12))
        uncertainty = rng.choice([None, abs(size) * 10 ** rng.uniform(-8, 8)])
        for write in (figure, share):
            assert_faithful([(each, write(each, uncertainty)) for each in values])
        low, value, high = np.sort(values[:3])
        words = str(Estimate(value=value, low=low, high=high, method="", metric=""))
        shown = re.fullmatch(rf"{NUMBER} \(95% interval {NUMBER} to {NUMBER}\)", words).groups()
        assert_faithful(zip((value, low, high), shown, strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_what_the_terminal_prints(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.standard_t([1, 2, 30][seed % 3], size=(2, 80))
    y = (np.tanh(a) + rng.standard_t(2, size=80)) * 10 ** rng.uniform(-9, 9)
    study = fw.Study(fw.Dataset(pl.DataFrame({"a": a, "b": b, "y": y}), target="y"))
    result = study.test(study.evaluate(["linear", "knn:k=9", "baseline"], cv=4).select()).to_dict()
    words, estimate, test = printed(result), result["estimate"], result["test"]
    winner = result["candidates"][result["selected"]["index"]]["metrics"]["rmse"]
    interval = rf"RMSE {NUMBER} \(95% interval {NUMBER} to {NUMBER}\)"
    places = {
        f"Expect {interval}": [estimate[key] for key in ("value", "low", "high")],
        f"Test {interval}": [test[key] for key in ("score", "low", "high")],
        f"Test RMSE {NUMBER} {NUMBER} {NUMBER}": [winner["train_mean"], winner["score"], test["score"]],
    }
    ranking = {f"{re.escape(each['name'])} {NUMBER}": [each["score"]] for each in result["candidates"]}
    for figures in (places, ranking):  # the ranking may have more digits, to show its order
        assert_faithful(
            pair
            for pattern, values in figures.items()
            for pair in zip(values, re.search(pattern, words).groups(), strict=True)
        )


def test_one_wild_row_zeroes_nothing():
    data = fw.Dataset(Path(__file__).with_name("one-wild-row.csv"), target="oxygen", groups="site")
    selection = fw.evaluate(data, ["linear"]).select()
    result, evidence = selection.report_values()
    assert result["estimate"]["high"] > 1000
    for words in (printed(result), str(selection), page.render(result, evidence)):
        assert "scores 1.1" in words and "against 1.1." in words
    assert "R² 0.878" in printed(result)
    held_out = selection.choice.predictions
    median = np.quantile(abs(data.data.y[held_out.layout.rows] - held_out.predicted[0]), 0.5, method="lower")
    caption = plots.PLOTS["tolerance"].draw(result, evidence).caption
    assert_faithful([(median, re.search(f"within {NUMBER}", caption)[1])])


def test_no_spread_is_written_like_a_standard_error(everything):
    html = page.render(*everything)
    assert "SD between folds" in html and "moves by" not in html
    for words in (printed(everything[0]), re.sub("<svg.*?</svg>", "", html, flags=re.S)):
        assert not re.search(rf"\d \({NUMBER}\)|±", words)
