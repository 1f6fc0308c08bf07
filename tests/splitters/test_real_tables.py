import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import StratifiedGroupKFold, cross_val_score

from foldwise.core.errors import InputError
from foldwise.splitters import KFold, TimeBlocks, as_splitter, draw_test, make_folds
from foldwise.splitters.balance import imbalance, tabulate
from foldwise.workflow.dataset import Dataset


def test_cherry_blossom_time_blocks_give_the_published_error(shared):
    path = shared / "data/sakura_with_folds.csv"
    data = Dataset(path, target="flowavg", features=["temperature"], time="year").data
    data = data.take(draw_test(data, share=0.25, seed=0).train)
    folds = TimeBlocks(10).folds(data)
    errors = -cross_val_score(LinearRegression(), data.X, data.y, cv=folds, scoring="neg_mean_absolute_error")
    assert (len(data), errors.mean()) == (754 - 189, pytest.approx(2.272560, abs=1e-6))


def test_maipo_fields_are_well_balanced_and_reveal_the_error(shared):
    data = Dataset(shared / "data/maipo.csv", target="croptype", groups="field", drop=["utmx", "utmy"]).data
    folds = KFold(5).folds(data)

    def balance(splits):
        fold = np.empty(data.groups.max() + 1, dtype=int)
        for number, (_, held) in enumerate(splits):
            fold[data.groups[held]] = number
        return imbalance(tabulate(data.groups, data.y), fold, 5)

    assert balance(folds) <= balance(StratifiedGroupKFold(5).split(data.X, data.y, data.groups))
    error = 1 - cross_val_score(LinearDiscriminantAnalysis(), data.X, data.y, cv=folds).mean()
    assert error == pytest.approx(0.080, abs=0.015)  # 0.045 by row


@pytest.mark.parametrize(
    ("name", "roles", "splits", "purpose"),
    [
        ("sleepstudy", {"target": "Reaction", "groups": "Subject"}, 10, "new sites or groups"),
        ("islp_bikeshare", {"target": "bikers", "time": "day"}, 5, "later dates"),
        ("portal_surveys", {"target": "species_id", "time": "year"}, 5, "later dates"),
        (
            "cookfarm_30cm",
            {"target": "VW", "groups": "SOURCEID", "time": "Date"},
            25,
            "new sites or groups at later dates",
        ),
    ],
)
def test_defaults(shared, name, roles, splits, purpose):
    data = Dataset(shared / f"data/{name}.csv", **roles).data
    split = draw_test(data, share=0.2, seed=0)
    folds = make_folds(as_splitter(None), data.take(split.train))
    assert len(split.test) / (len(split.test) + len(split.train)) == pytest.approx(0.2, abs=0.03)
    assert (len(folds), folds.purpose) == (splits, purpose)


def test_two_lakes_can_validate_each_other_but_not_also_test(shared):
    data = Dataset(
        shared / "data/lter_ntl_icecover.csv", target="ice_duration", groups="lakeid", time="year"
    ).data
    assert len(make_folds(as_splitter(None), data)) == 10
    with pytest.raises(InputError, match="has 2; set same_groups"):
        draw_test(data, share=0.2, seed=0)
