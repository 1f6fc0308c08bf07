"""Folds made of clusters, in space or in the predictors."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.checks import check_count, check_switch
from foldwise.core.data import Data, HasData, as_data
from foldwise.core.errors import unknown
from foldwise.core.folds import Folds
from foldwise.core.question import Question
from foldwise.geometry.points import Points, some_of
from foldwise.geometry.predictor_space import PredictorSpace
from foldwise.splitters.groups import WHOLE_GROUPS, group_positions, numbered
from foldwise.splitters.protocol import WholeUnits, check_enough, generator
from foldwise.splitters.questions import about_groups
from foldwise.splitters.region import Region
from foldwise.splitters.spatial.shared import (
    about_balance,
    about_units,
    balance_table,
    balanced_folds,
    units_of,
)

SPACES = ("coordinates", "predictors")
CLUSTERS_PER_FOLD = 5  # when balancing
FITTED_PLACES = 10_000  # more would hardly move the centres
STARTS = 25


@dataclass(frozen=True)
class SpatialClusters:
    """Make each k-means cluster a fold: a hard test of carrying a model to another region. Groups stay whole.

    Args:
        k: The number of folds.
        on: "coordinates", or "predictors" to cluster the standardised predictors and ask about new
            environments.
        balance: Make five clusters for each fold, and share them out to even up the classes. With background
            rows, that is always done for the presences.
        seed: For the random draw; by default, the study's.

    Examples:
        >>> import numpy as np
        >>> import foldwise as fw
        >>> xy = np.array([[x, x % 2] for x in (0, 1, 2, 50, 51, 52, 100, 101, 102)])  # three clumps
        >>> data = fw.Dataset.from_arrays(xy, np.arange(9) / 2, coords=xy, crs="planar")
        >>> sorted(held_out.tolist() for _, held_out in fw.SpatialClusters(3).folds(data))
        [[0, 1, 2], [3, 4, 5], [6, 7, 8]]
    """

    k: int = 5
    _: KW_ONLY
    on: Literal["coordinates", "predictors"] = "coordinates"
    balance: bool = False
    seed: int | None = None

    def __post_init__(self) -> None:
        check_count("k", self.k, least=2)
        check_switch("balance", self.balance)
        if self.on not in SPACES:
            raise unknown("space to cluster", str(self.on), SPACES)

    def folds(self, data: Data | HasData) -> Folds:
        data = as_data(data)
        rng = generator(self.seed)
        spatial = self.on == "coordinates"
        xyz = (
            Points.of_rows(data, needed_by="Clustering").xyz
            if spatial
            else PredictorSpace.of(data).transform(data.X)
        )
        points = Points(group_positions(xyz, data))
        places = points.xyz[points.distinct()]
        check_enough(len(places), "distinct row" if data.whole_groups is None else "distinct group", self.k)
        balancing = self.balance or not data.kind.all_observed
        count = min(len(places), self.k * CLUSTERS_PER_FOLD) if balancing else self.k
        cluster = numbered(_k_means(places, np.bincount(points.site), count, rng))[points.site]
        counts = balance_table(cluster, data)
        fold = balanced_folds(counts, self.k, rng) if balancing else np.arange(len(counts))
        kind = "spatial" if spatial else "environmental"
        return Folds.from_labels(
            fold[cluster],
            scheme="clusters",
            description=f"{self.k}-fold cross-validation over {len(counts):,} {kind} clusters"
            + ("" if data.whole_groups is None else WHOLE_GROUPS),
            question=self.question(data),
            details={"k": int(self.k), "clusters": len(counts), **about_balance(counts, fold, self.k)},
            **about_units(cluster, data, f"{kind} cluster"),
        )

    def question(self, data: Data) -> Question:
        """The question that this splitter's folds of `data` answer."""
        return replace(about_groups(data), places="regions" if self.on == "coordinates" else "environments")

    def whole_units(self, data: Data, share: float) -> WholeUnits:
        folds = replace(self, k=max(self.k, round(1 / share))).folds(data)
        kind = "spatial" if self.on == "coordinates" else "environmental"
        region = Region(clusters=self.on, features=list(data.features) if self.on == "predictors" else [])
        return WholeUnits(units_of(folds), f"{kind} clusters", region)


def _k_means(places: Floats, rows: Ints, count: int, rng: np.random.Generator) -> Ints:
    from sklearn.cluster import KMeans

    fitted = some_of(len(places), max(FITTED_PLACES, count))
    model = KMeans(count, n_init=STARTS, random_state=int(rng.integers(2**31)))
    return np.asarray(model.fit(places[fitted], sample_weight=rows[fitted]).predict(places), dtype=np.intp)
