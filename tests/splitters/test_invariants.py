"""What every splitter, default and test draw must do, on tables of any shape."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.splitters import SCHEMES, as_splitter, draw_test, make_folds

# The text, the roles that it needs, and whether each repeat validates every row once.
CASES = [
    ("kfold:3", (), True),
    ("kfold:4,repeats=2,stratify=true", (), True),
    ("kfold:3,shuffle=false", (), True),
    ("holdout:0.3", (), False),
    ("montecarlo:4", (), False),
    ("loo", (), True),
    ("lpo:2,sample=12", (), False),
    ("column:fold", (), True),
    ("logo", ("groups",), True),
    ("timeblocks:3", ("time",), True),
    ("timeblocks:4,gap=1d", ("time",), True),
    ("forward:2", ("time",), False),
    ("forward:2,gap=1d,window=2w,horizon=2d", ("time",), False),
    ("blocks:3,size=15", ("coords",), True),
    ("blocks:3,size=15,buffer=2", ("coords",), True),
    ("clusters:3", ("coords",), True),
    ("buffered:5", ("coords",), True),
    ("nndm", ("coords",), True),
    ("knndm:3", ("coords",), True),
]
ROLES = ("groups", "time", "coords")


@st.composite
def tables(draw, needs=(), *, awkward=False):
    """Uneven groups at clustered places, on irregular dates. Awkward ones are tiny, with rare classes."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.integers(1, 30) if awkward else st.integers(60, 90))
    n_groups = draw(st.integers(1, 8) if awkward else st.integers(10, 20))
    n_dates = draw(st.integers(1, 8)) if awkward else 20
    n_classes = draw(st.sampled_from([0, 2, 3]))
    groups = rng.permutation(np.concatenate([np.arange(n_groups), rng.integers(n_groups, size=n)])[:n])
    y = rng.integers(n_classes, size=n) if n_classes else rng.normal(size=n)
    if awkward and n_classes:
        y *= rng.random(n) < draw(st.sampled_from([0.2, 1]))
    dates = np.cumsum(rng.integers(1, 4, size=n_dates))[rng.integers(n_dates, size=n)]
    roles = {
        "groups": 3 * groups,
        "time": dates.astype("M8[D]").astype("M8[us]"),
        "coords": rng.uniform(0, 100, (n_groups, 2))[groups]
        + draw(st.integers(0, 1)) * rng.normal(size=(n, 2)),
    }
    return Data(
        X=rng.normal(size=(n, 2)),
        y=y,
        features=("a", "b"),
        classes=tuple(range(n_classes)),
        columns={"fold": groups % 3},
        **{role: roles[role] for role in ROLES if role in needs or draw(st.booleans())},
    )


def listed(folds):
    return [(train.tolist(), held.tolist()) for train, held in folds]


def check_apart(data, train, held, *, forward):
    assert len(train) and len(held)
    assert not set(train) & set(held)
    for side in (train, held):
        assert len(set(side)) == len(side) and 0 <= side.min() <= side.max() < len(data)
    if data.groups is not None:
        assert not set(data.groups[train]) & set(data.groups[held])
    if forward:
        assert data.time[train].max() < data.time[held].min()


def check_folds(data, folds):
    splits = list(folds)
    assert len(splits) == len(folds) == folds.get_n_splits() > 0
    assert folds.train_sizes.tolist() == [len(train) for train, _ in splits]
    for train, held in splits:
        check_apart(data, train, held, forward=folds.scheme == "forward")
        if folds.scheme == "timeblocks":
            assert not set(data.time[train]) & set(data.time[held])
    if data.groups is not None:
        assert len(set(zip(data.groups, folds.units, strict=True))) == len(set(data.groups))
    assert folds.description and folds.purpose
    json.dumps(folds.details, allow_nan=False)
    assert listed(pickle.loads(pickle.dumps(folds))) == listed(splits)


def test_the_cases_cover_every_scheme():
    assert {text.partition(":")[0] for text, *_ in CASES} == set(SCHEMES)


@pytest.mark.slow
@pytest.mark.parametrize(("text", "needs", "partition"), CASES, ids=[text for text, *_ in CASES])
@settings(max_examples=10)
@given(source=st.data(), seed=st.integers(0, 99))
def test_every_splitter(text, needs, partition, source, seed):
    data = source.draw(tables(needs))
    folds = make_folds(as_splitter(text), data, seed=seed)
    check_folds(data, folds)
    assert folds.scheme == ("logo" if text == "loo" and data.groups is not None else text.partition(":")[0])
    assert listed(make_folds(as_splitter(text), data, seed=seed)) == listed(folds)
    if partition:
        repeat = folds.layout.repeat[folds.layout.split]
        for each in set(repeat):
            assert sorted(folds.layout.rows[repeat == each]) == list(range(len(data)))


@pytest.mark.slow
@pytest.mark.parametrize(("text", "needs"), [case[:2] for case in CASES], ids=[text for text, *_ in CASES])
@settings(max_examples=1)
@given(source=st.data())
def test_every_splitter_serves_as_cv_in_scikit_learn(text, needs, source):
    data = source.draw(tables(needs))
    X, y, folds = data.X, data.y, make_folds(as_splitter(text), data)
    by_hand = [
        np.abs(Ridge().fit(X[train], y[train]).predict(X[held]) - y[held]).mean() for train, held in folds
    ]
    assert -cross_val_score(Ridge(), X, y, cv=folds, scoring="neg_mean_absolute_error") == pytest.approx(
        by_hand
    )


@pytest.mark.slow
@settings(max_examples=300)
@given(
    st.sampled_from(CASES).flatmap(lambda case: st.tuples(st.just(case[0]), tables(case[1], awkward=True)))
)
def test_awkward_tables_get_sound_folds_or_a_refusal(case):
    text, data = case
    try:
        folds = make_folds(as_splitter(text), data)
    except InputError as error:
        assert any(character.isdigit() for character in str(error))
    else:
        check_folds(data, folds)


def check_defaults(data, share, seed, domain=None):
    split = draw_test(data, share=share, seed=seed, domain=domain)
    check_apart(data, split.train, split.test, forward=data.time is not None)
    assert not data.classes or set(data.y[split.train]) == set(data.y)
    assert split.test.tolist() == draw_test(data, share=share, seed=seed, domain=domain).test.tolist()
    training = data.take(split.train)
    folds = make_folds(as_splitter(None), training, seed=seed, domain=domain)
    check_folds(training, folds)
    assert folds.scheme == (
        "forward" if data.time is not None else "kfold" if data.coords is None else "knndm"
    )


@pytest.mark.slow
@settings(max_examples=60)
@given(tables(), st.sampled_from([0.1, 0.2, 0.3]), st.integers(0, 99), st.booleans())
def test_defaults_satisfy_every_role(data, share, seed, mapped):
    check_defaults(
        data, share, seed, np.random.default_rng(seed).uniform(0, 100, (50, 2)) if mapped else None
    )


@settings(max_examples=200)
@given(tables(awkward=True), st.sampled_from([0.01, 0.2, 0.6, 0.99]))
def test_defaults_on_awkward_tables_are_sound_or_refused(data, share):
    try:
        check_defaults(data, share, seed=0)
    except InputError as error:
        assert any(character.isdigit() for character in str(error))
