"""Formulas mean what they do in R, or are refused."""

import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix
from hypothesis import given, settings
from hypothesis import strategies as st

import foldwise as fw
from foldwise.models import named_models
from foldwise.models.formulas.design import BoundFormula, FormulaDesign
from foldwise.models.formulas.formula import read_formula
from foldwise.models.formulas.syntax import read_expression

RNG = np.random.default_rng(0)
LEVELS = {"f": ("p", "q", "r"), "g": ("u", "v")}
CODES = {name: RNG.uniform(1, 5, 60) for name in "abc"}
CODES |= {name: RNG.integers(len(labels), size=60) * 1.0 for name, labels in LEVELS.items()}
FRAME = pd.DataFrame(
    CODES | {name: np.array(labels)[CODES[name].astype(int)] for name, labels in LEVELS.items()}
)


def design_of(text, columns=CODES):
    bound = BoundFormula.of(text, LEVELS)
    X = np.column_stack([columns[name] for name in bound.formula.columns])
    return FormulaDesign(bound, X), X


def assert_same_span(ours, theirs):
    ours = np.column_stack([np.ones(len(ours)), ours])
    rank = np.linalg.matrix_rank
    assert rank(ours) == rank(theirs) == rank(np.hstack([ours, theirs]))


terms = st.recursive(
    st.sampled_from(["a", "b", "c", "f", "g"]),
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from("+*:"), inner),
    max_leaves=4,
)


@settings(max_examples=60)
@given(terms)
def test_any_formula_spans_what_formulaics_does(text):
    design, X = design_of(text)
    assert_same_span(design.matrix(X), np.asarray(model_matrix(text, FRAME), dtype=float))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("a + I(a^2)", "a + I(a**2)"),
        ("I(-a^2 + 2*b/c)", "I(-a**2 + 2*b/c)"),
        ("(a + b + f)^2", "(a + b + f)**2"),
        ("a*b - a:b", "a + b"),
        ("f/a", "f/a"),
        ("log(a):sqrt(b)", "np.log(a):np.sqrt(b)"),
        ("poly(a, 3)", "poly(a, 3)"),
        ("ns(a, df = 4)", "cr(a, df=5)"),
        ("scale(a):b", "scale(a):b"),
    ],
)
def test_functions_and_operators(ours, theirs):
    design, X = design_of(ours)
    assert_same_span(design.matrix(X), np.asarray(model_matrix(theirs, FRAME), dtype=float))


def test_columns_are_named_and_ordered_as_in_r():
    assert design_of("f*a + b")[0].names == ["f[q]", "f[r]", "a", "b", "f[q]:a", "f[r]:a"]
    assert design_of('relevel(f, "r")')[0].names == ["f[p]", "f[q]"]
    assert design_of("factor(year)", {"year": np.array([2010.0, 2009, 2011])})[0].names == [
        "year[2010]",
        "year[2011]",
    ]


def test_poly_has_rs_values():
    design, X = design_of("poly(a, 2)", {"a": np.arange(1.0, 6)})
    expected = np.column_stack(
        [np.array([-2, -1, 0, 1, 2]) / 10**0.5, np.array([2, -1, -2, -1, 2]) / 14**0.5]
    )
    assert design.matrix(X) == pytest.approx(expected)


def test_a_row_gets_the_same_terms_whatever_rows_come_with_it():
    design, X = design_of("scale(a) + poly(b, 2) + ns(c, 3) + f")
    assert design.matrix(X[:2]) == pytest.approx(design.matrix(X)[:2])


def test_nested_groups_are_combinations():
    formula = read_formula("a + (1|site/plot) + (a||year)")
    assert [(term.name, term.intercept, term.slope and str(term.slope)) for term in formula.random] == [
        ("site", True, None),
        ("site:plot", True, None),
        ("year", True, None),
        ("year", False, "a"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("linear ~ __import__('pathlib').Path('ran').touch()", "Can't read the formula"),
        ('linear ~ exec(\'open("ran", "w")\')', "reads no column"),
        ("linear ~ eval(a)", "no function for formulas"),
        ("linear ~ I(np.log(a))", "no function for formulas"),
        ("linear ~ {a + 1}", "Can't read the formula"),
        ("linear ~ I(a[0])", "Can't read the formula"),
        ("linear ~ I(lambda: a)", "no arithmetic"),
        ("linear ~ " + "(" * 100 + "a" + ")" * 100, "nested too deeply"),
        ("linear ~ " + "*".join("abcdefghijklmnopqrst"), "terms"),
        ("linear ~ a^2", r"I\(a\^2\)"),
        ("linear ~ a - 1", "no intercept"),
        ("linear ~ .", "name each"),
        ("count ~ a", "The response is the target"),
        ("poisson ~ a + offset(hours)", r"offset\(log\(hours\)\)"),
        ("linear ~ (a + b|site)", "independent ones"),
        ("linear ~ (1|site) + (a|site)", "twice"),
        ("linear:features=a ~ b", "leave out features"),
        ("linear:select=forward ~ b", "leave out select"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals(text, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(fw.InputError, match=message):
        named_models([text])
    assert not list(tmp_path.iterdir())


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from([*"ab12()+-*/:^|,= ", "I(", "log(", "poly(", "`a b`", "pi", "`pi`", '"a"']),
        max_size=9,
    )
)
def test_any_text_is_refused_or_keeps_its_meaning_when_stored(symbols):
    try:
        formula = read_formula("".join(symbols))
    except fw.InputError:
        return
    assert read_expression(str(formula.tree)) == formula.tree


def test_labels():
    models = named_models(["full=poisson:alpha=1 ~ a*b", "poisson ~ a", "near=knn:k=3", "knn:k=5"])
    assert list(models) == ["full", "poisson ~ a", "near", "knn"]
    assert (models["full"].formula, models["full"].grids) == ("a*b", [{"alpha": [1]}])
    with pytest.raises(fw.InputError, match="Two models have the label"):
        named_models(["h=linear ~ a", "h=linear ~ b"])


@pytest.mark.parametrize(
    ("columns", "left"),
    [
        (["a", "the site", "plot"], "a + (1|`the site`) + (1|`the site`:plot)"),
        (["b", "the site"], "log(b) + (1|`the site`) + (0 + b|`the site`)"),
        ([], "1"),
    ],
)
def test_without_a_column_a_formula_loses_the_terms_that_read_it(columns, left):
    assert read_formula("a*log(b) + (1|`the site`/plot) + (0 + b|`the site`)").within(columns) == left


def test_a_column_called_pi_is_never_taken_for_the_number():
    data = fw.Dataset(FRAME.assign(pi=FRAME["b"], c=2 * FRAME["a"] * FRAME["b"]), target="c")
    selection = fw.evaluate(data, ["linear ~ I(`pi`*a)"], cv=3).select(learning_curve=False)
    assert selection.effects.to_records()[1]["estimate"] == pytest.approx(2)
    for terms in ("pi + a", "log(pi)", "I(pi*a)"):
        with pytest.raises(fw.InputError, match="`pi` between backticks"):
            fw.evaluate(data, [f"linear ~ {terms}"])
