import numpy as np
import pytest
from sklearn import model_selection as sk

from foldwise.core.errors import InputError
from foldwise.splitters import (
    SCHEMES,
    Forward,
    KFold,
    LeaveOneOut,
    LeavePOut,
    MonteCarlo,
    Predefined,
    as_splitter,
    fold_column,
    for_other_rows,
    is_listed,
    make_folds,
    parse,
    random_counterpart,
)


def folds_of(cv, data, **options):
    return make_folds(as_splitter(cv), data, **options)


def listed(splits):
    return [(train.tolist(), held.tolist()) for train, held in splits]


@pytest.mark.parametrize(
    ("text", "splitter"),
    [
        ("kfold:k=10,repeats=3", KFold(10, repeats=3)),
        (" KFold: 5, shuffle=false ", KFold(5, shuffle=False)),
        ("loo", LeaveOneOut()),
        ("lpo:p=3,sample=100", LeavePOut(3, sample=100)),
        ("montecarlo:50,share=0.1", MonteCarlo(50, share=0.1)),
        ("column:2020", Predefined("2020")),
        ("forward:k=4,gap=30d,window=2.5,across=kfold:3", Forward(4, gap="30d", window=2.5, across=KFold(3))),
    ],
)
def test_text_names_a_splitter(text, splitter):
    assert parse(text) == splitter


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kfolds", "did you mean 'kfold'"),
        ("kfold:repeat=3", "did you mean 'repeats'"),
        ("kfold:k=1", "k must be a whole number of at least 2"),
        ("kfold:k=ten", "it is 'ten'"),
        ("kfold:5,3", "name=value"),
        ("kfold:5,k=3", "k twice"),
        ("kfold:shuffle=maybe", "true or false"),
        ("kfold:repeats=2,shuffle=no", "all 2 repeats are the same"),
        ("holdout:20", "between 0 and 1"),
        ("loo:3", "takes no options"),
        ("column", "needs a column"),
        ("2.5", "whole number"),
    ],
)
def test_bad_text_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


def test_every_scheme_can_be_named():
    needs = {"column": ":fold", "buffered": ":100"}
    for name, path in SCHEMES.items():
        assert path.endswith("." + type(parse(name + needs.get(name, ""))).__name__)


def test_the_seed_fills_in_only_where_there_is_none(table):
    data = table(n=30)
    assert listed(folds_of(KFold(3), data, seed=7)) == listed(KFold(3, seed=7).folds(data))
    assert listed(folds_of(KFold(3, seed=0), data, seed=7)) == listed(KFold(3).folds(data))
    assert (
        listed(folds_of(3, data, seed=7)) == listed(folds_of("3", data, seed=7)) != listed(folds_of(3, data))
    )
    unseeded = sk.KFold(3, shuffle=True)
    assert listed(folds_of(unseeded, data, seed=7)) == listed(
        sk.KFold(3, shuffle=True, random_state=7).split(data.X)
    )
    assert unseeded.random_state is None


def test_a_number_follows_the_roles_but_does_not_shrink(table):
    assert folds_of(3, table(time=np.arange(20))).scheme == "forward"
    with pytest.raises(InputError, match="10 groups, but the data has 8"):
        folds_of(10, table(groups=np.arange(40) % 8))


def test_defaults_adapt_to_small_data(table):
    assert len(folds_of(None, table(n=100))) == 10
    assert len(folds_of(None, table(n=6))) == 6
    assert len(folds_of(None, table(groups=np.arange(40) % 8))) == 8
    assert len(folds_of(None, table(time=np.arange(40) % 4))) == 3
    late_class = table([0] * 25 + [0, 1] * 25, classes=True, time=np.arange(75))
    assert all(len(set(late_class.y[train])) == 2 for train, _ in folds_of(None, late_class))


def test_units_follow_the_roles_whatever_the_splitter(table):
    for cv in (KFold(3), "loo", sk.KFold(3), [(range(10), range(10, 20))], KFold(3).folds(table(n=400))):
        assert folds_of(cv, table(n=400)).units is None
        by_group = folds_of(cv, table(groups=np.arange(400) % 8))
        assert (by_group.unit, by_group.units.tolist()) == ("group", (np.arange(400) % 8).tolist())
        by_time = folds_of(cv, table(time=np.arange(400)))
        assert (by_time.unit, by_time.units.tolist()) == ("time block", (np.arange(400) // 20).tolist())


def test_the_random_counterpart_ignores_the_roles(table):
    y = np.arange(60) % 3
    folds = random_counterpart(table(y, classes=True, groups=np.arange(60) // 6, time=np.arange(60)), 4)
    assert listed(folds) == listed(KFold(seed=4).folds(table(y, classes=True)))
    assert folds.units is None


@pytest.mark.parametrize(
    "values",
    [
        np.array([10, 9, -1, 10]),
        np.array([10, 9, np.nan, 10]),
        np.array(["10", "9", None, "10"], dtype=object),
        np.array(["south", "north", "", "south"]),
    ],
)
def test_a_fold_column_in_any_type(table, values):
    folds = Predefined("fold").folds(table(n=4, columns={"fold": values}))
    assert listed(folds) == [([0, 2, 3], [1]), ([1, 2], [0, 3])]


def test_a_bad_fold_column_is_explained(table):
    data = table(n=4, columns={"fold": np.ones(4)})
    with pytest.raises(InputError, match="names 1 fold among 4 rows"):
        Predefined("fold").folds(data)
    with pytest.raises(InputError, match="did you mean 'fold'"):
        Predefined("folds").folds(data)


def test_pairs_are_kept_as_given(table):
    mask = np.array([True, True, False, False])
    folds = folds_of([([3, 0, 0], [1, 2]), (mask, ~mask)], table(n=4))
    assert listed(folds) == [([3, 0, 0], [1, 2]), ([0, 1], [2, 3])]
    assert folds_of([(mask, ~mask)], table(n=4)).complementary


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        ([([0, 1], [4])], "position 4, but there are 4 rows"),
        ([([-1], [2])], "position -1"),
        ([([0], [1]), ([0, 1], [1, 2])], "Split 2 both trains and validates on 1 row"),
        ([([], [1])], "training set of split 1 is empty"),
        ([([0], [1, 1])], "repeats rows"),
        ([([0], [False] * 4)], "validation set of split 1 is empty"),
        ([([0], [True, False])], "mask of 2 rows"),
        ([([0.5], [1])], "whole row positions"),
        ([0, 1, 0, 1], "Predefined"),
        ([], "no splits"),
        (True, "whole number"),
        (KFold, r"KFold\(\)"),
        (object(), "cv can't be"),
        (sk.KFold(5), "KFold can't split these 4 rows"),
        (sk.GroupKFold(2), "groups"),
    ],
)
def test_bad_cv_is_explained(table, cv, message):
    with pytest.raises(InputError, match=message):
        folds_of(cv, table(n=4))


def test_folds_for_other_rows_are_refused(table):
    with pytest.raises(InputError, match="made for 9 rows, but there are 4"):
        folds_of(KFold(2).folds(table(n=9)), table(n=4))


@pytest.mark.parametrize(
    ("splitter", "repeats", "purpose"),
    [
        (
            sk.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0),
            [0, 0, 1, 1],
            "new rows like these",
        ),
        (sk.GroupKFold(3), [0, 0, 0], "new sites or groups"),
        (sk.GroupShuffleSplit(3, random_state=0), [0, 1, 2], "new sites or groups"),
        (sk.TimeSeriesSplit(2), [0, 0], "later dates"),
        (sk.LeaveOneOut(), [0] * 24, "new rows like these"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_scikit_learn_splitters_run_as_they_are(table, splitter, repeats, purpose):
    data = table(np.arange(24) // 2 % 2, classes=True, groups=np.arange(24) % 6, time=np.arange(24))
    folds = folds_of(splitter, data)
    assert listed(folds) == listed(splitter.split(data.X, data.y, data.groups))
    assert (folds.layout.repeat.tolist(), folds.purpose) == (repeats, purpose)
    assert ("groups on both sides" in folds.description) == ("groups" not in purpose)


def test_a_generator_of_pairs_is_read_once_and_serves_again(table):
    data = table(n=12)
    splitter = as_splitter(sk.KFold(3).split(data.X))
    assert as_splitter(splitter) is splitter
    assert listed(make_folds(splitter, data)) == listed(sk.KFold(3).split(data.X))
    assert listed(make_folds(splitter, data)) == listed(sk.KFold(3).split(data.X))


def test_listed_positions_give_other_rows_the_default(table):
    data, other = table(n=12), table(n=30)
    pairs = list(sk.KFold(3).split(data.X))
    for cv in (pairs, iter(pairs), KFold(3).folds(data), sk.PredefinedSplit(np.arange(12) % 3)):
        assert is_listed(as_splitter(cv))
        assert listed(make_folds(for_other_rows(as_splitter(cv)), other)) == listed(folds_of(None, other))
    for cv in (None, 3, "loo", KFold(3), sk.KFold(3), Predefined("fold")):
        splitter = as_splitter(cv)
        assert not is_listed(splitter) and for_other_rows(splitter) is splitter


@pytest.mark.parametrize("cv", [10, "10", KFold(10)])
def test_rows_that_cannot_fill_the_folds_get_fewer_on_request(cv, table):
    assert len(folds_of(cv, table(groups=np.arange(40) % 4), fewer=True)) == 4
    with pytest.raises(InputError, match="2 folds need at least 2 groups"):
        folds_of(cv, table(groups=np.zeros(40, dtype=int)), fewer=True)


def test_the_fold_column_is_known_from_a_splitter_or_its_folds(table):
    folds = Predefined("fold").folds(table(n=12, columns={"fold": np.arange(12) % 3}))
    columns = [fold_column(as_splitter(cv)) for cv in ("column:fold", folds, 3, sk.KFold(3))]
    assert columns == ["fold", "fold", None, None]
