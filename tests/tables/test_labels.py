"""Which class is positive, and which whole numbers are labels."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression

import foldwise as fw
from foldwise.report.notes import sentences, worded

NEGATED = [
    "presence/pseudo-absence",
    " presence/pseudoabsence",
    " Presence/background",
    " Present/absent",
    "\nfire/not fire",
    " fire/no_fire",
    " fire/NoFire",
    " fire/nofire",
    " forest/non-forest",
    " forest/nonforest",
    " burned/unburned",
    "\nburned/unburnt",
    " case/control",
    " Treatment/control",
    " active/inactive",
    " mature/immature",
    " legal/illegal",
    "\ninhabited/uninhabited",
    " infected/uninfected",
    " infected/not infected",
    " native/non-native",
    " logged/unlogged",
    "\nseagrass/unvegetated",
    " detected/nondetect",
    " ice/ice-free",
    " leaf/leafless",
    " +/-",
    " +ve/-ve",
    " HIV+/HIV-",
    " Yes/no",
    "\nja/nein",
    " kelp/other",
    " agree/disagree",
    " Positive control/negative control",
    " Symptomatic/asymptomatic",
    *(f"presence/{other}" for other in ("pseudoabs", "random", "survey point")),
    *("Detected/ND", "lead/n.d.", "case/referent", "occupied/open", "Used/available", "Yes/unsure"),
    *("disease/diseasefree", "ice/icefree", "bleaching/nil", "damage/zero damage", "Fledged/didn't fledge"),
    *("Breeding/not present", "Sample/positive control", "Bird present/bird heard"),
]
UNRELATED = [
    "inland/land",
    " indoor/door",
    " input/put",
    " inshore/estuary",
    " inflammable/flammable",
    " understory/canopy",
    "\nunderfed/fed",
    " university/college",
    " united/divided",
    " union/employer",
    " nonagon/hexagon",
    " north/east",
    " normal/high",
    "\nnoon/dawn",
    " invasive/endemic",
    " free/caged",
    " NO2/CO",
    " no. 2/no. 1",
    " unlogged/unburned",
    " 5-10/0-5",
    "lower case/upper case",
    "present/detected",
]


def positive(labels):
    data = fw.Dataset(pl.DataFrame({"x": [1.0, 2, 3, 4], "y": labels * 2}), "y").training().data
    return data.classes[data.positive]


@pytest.mark.slow
@pytest.mark.parametrize("pair", [each.strip() for each in NEGATED])
def test_the_label_that_is_not_the_negation_is_positive(pair):
    labels = pair.split("/")
    assert positive(labels) == positive(labels[::-1]) == labels[0]


@pytest.mark.parametrize("pair", [each.strip() for each in UNRELATED])
def test_otherwise_the_later_label_is(pair):
    assert positive(pair.split("/")) == max(pair.split("/"))


def table(name, values, rng):
    """The target is x, plus an effect of each value."""
    x, effect = rng.normal(size=len(values)), rng.normal(size=values.max() + 1)
    return pl.DataFrame({name: values, "x": x, "y": x + effect[values], "day": np.arange(len(values))})


@pytest.mark.parametrize(
    "name", ["BROOD", "plot", "site_no", "Subject", "GPSStation", "site2", "nest number"]
)
def test_many_numbered_groups_are_left_out(name):
    rng = np.random.default_rng(0)
    frame = table(name, np.repeat(501 + np.arange(60), rng.integers(1, 10, 60)), rng)
    rows = fw.Dataset(frame, "y").training()
    assert rows.data.features == ("x", "day")
    (note,) = sentences(rows.notes)
    assert note.startswith(f"{name!r} is left out") and "--groups" in note and "--categorical" in note
    assert fw.Dataset(frame, "y", groups=name).training().notes == ()
    assert len(fw.Dataset(frame, "y", categorical=name).training().data.levels[name]) == 60
    assert len(fw.Dataset(frame, "y", time="day").training().data.levels[name]) == 60
    named = fw.Dataset(frame, "y", features=[name, "x"]).training()
    assert named.data.levels == {} and "is fitted as a quantity" in worded(named.notes[0])


@pytest.mark.slow
@pytest.mark.parametrize(("name", "count"), [("block", 4), ("plot_id", 10), ("soil_type", 14)])
def test_a_few_numbered_labels_are_fitted_as_text_would_be(name, count, tmp_path):
    rng = np.random.default_rng(0)
    frame = table(name, rng.integers(3, 3 + count, 200), rng).drop("day")
    study = fw.Study(fw.Dataset(frame, "y"), path=tmp_path / "study")
    selection = study.evaluate({"linear": "linear", "own": LinearRegression()}).select()
    assert selection.name == "linear" and f"{name!r} are fitted as labels" in selection.to_dict()["notes"][0]
    assert study.test(selection).score == pytest.approx(0, abs=1e-9)
    for model in (selection.fit(), fw.open_study(tmp_path / "study").fit()):
        for rows in (frame, frame.drop("y").to_numpy()):
            assert model.predict(rows) == pytest.approx(frame["y"].to_numpy())


@pytest.mark.parametrize("seed", range(5))
def test_counts_years_ages_and_ratings_stay_quantities(seed):
    rng = np.random.default_rng(seed)
    ranges = {
        **dict.fromkeys(["age", "stand_age", "trees per plot", "n_site", "dist_to_station"], (1, 60)),
        **dict.fromkeys(["rating", "site_quality", "brood_size", "clutch", "plots"], (1, 8)),
        "year": (1990, 2020),
        "river": (1, 5000),
        "field": (0, 30),
        "drought_code": (1, 500),
    }
    columns = {name: rng.integers(*ends, 300) for name, ends in ranges.items()}
    columns |= {"brood": 1 + rng.poisson(9, 300), "colony": rng.geometric(0.05, 300)}
    frame = pl.DataFrame(columns | {"y": rng.normal(size=300)})
    data = fw.Dataset(frame, "y").training().data
    assert data.features == tuple(columns) and not data.levels


@pytest.mark.parametrize("name", ["tree", "tree_500", "field_1000", "litter", "plot_2019", "block_500"])
@pytest.mark.parametrize("shape", ["trend", "weak", "hump", "classes"])
@pytest.mark.parametrize("in_order", [False, True])
def test_numbers_whose_order_tells_stay_a_quantity(name, shape, in_order):
    rng = np.random.default_rng(0)
    values, noise = rng.integers(1, 21 if name == "litter" else 100, 400), rng.normal(size=400)
    values = np.sort(values) if in_order else values
    z = (values - values.mean()) / values.std()
    y = {"trend": values + noise, "weak": z / 2 + noise, "hump": noise - z**2, "classes": z > noise}[shape]
    rows = fw.Dataset(pl.DataFrame({name: values, "y": y}), "y").training()
    assert rows.data.X[:, 0].tolist() == values.tolist() and not rows.data.levels
    assert "is fitted as a quantity" in worded(rows.notes[0])


def test_a_doubtful_name_needs_evidence():
    rng = np.random.default_rng(0)
    values, x, noise = rng.integers(1, 41, 400), *rng.normal(size=(2, 400))

    def kept(name, values, y):
        return name in fw.Dataset(pl.DataFrame({name: values, "x": x, "y": y}), "y").training().data.features

    assert kept("nest", values, noise) and not kept("plot", values, noise)
    assert not kept("nest", np.sort(values), noise)
    assert not kept("nest", values, noise + rng.normal(size=41)[values])
    assert not kept("field", np.sort(values), np.array(["maize", "oats", "rye"])[np.sort(values) // 14])
    drifting = np.arange(41) / 10 + rng.normal(size=41)
    assert not kept("brood", np.sort(values), noise + drifting[np.sort(values)])
    assert kept("station", values, values + noise) and not kept(
        "station", np.sort(values), np.sort(values) + noise
    )
