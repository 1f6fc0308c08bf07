"""How much a validation score depends on the luck of the split."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from foldwise.core.arrays import Floats
from foldwise.results.result import strict
from foldwise.tables.tabular import Tabular

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Spread(Tabular):
    """One model's score under many random splits of the same rows. `Selection.holdout_spread` returns it.

    Attributes:
        holdout: For each seed, the score on one holdout of a fifth of the rows.
        kfold: For each seed, the score by the default k-fold cross-validation.
        metric: The metric's name in words.
    """

    holdout: Floats
    kfold: Floats
    metric: str

    def plot(self) -> "Figure":
        """A dot for each seed's score, on a line for the holdout and a line for k-fold."""
        from foldwise.report.plots.spread import scores_by_seed

        return scores_by_seed({"One holdout": self.holdout, "k-fold": self.kfold}, self.metric)

    def to_records(self) -> list[dict[str, Any]]:
        """A dictionary for each seed, with its two scores."""
        pairs = zip(self.holdout.tolist(), self.kfold.tolist(), strict=True)
        return strict([{"holdout": holdout, "kfold": kfold} for holdout, kfold in pairs])

    def to_dict(self) -> dict[str, Any]:
        """The `mean`, `sd` and `scores` of `holdout` and of `kfold`."""
        return {
            name: {"mean": float(scores.mean()), "sd": float(scores.std(ddof=1)), "scores": scores.tolist()}
            for name, scores in (("holdout", self.holdout), ("kfold", self.kfold))
        }

    def __repr__(self) -> str:
        return (
            f"<Over {len(self.holdout)} seeds the score has an sd of {self.holdout.std(ddof=1):.2g} with one "
            f"holdout and {self.kfold.std(ddof=1):.2g} with k-fold>"
        )
