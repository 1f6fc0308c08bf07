"""The question that a score answers: what will be new about the rows that the model predicts."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict, cast

from foldwise.core.errors import counted
from foldwise.core.rounding import spell_distance
from foldwise.core.series.steps import Step

Groups: TypeAlias = Literal["new", "same"]
Places: TypeAlias = Literal[
    "sampled-area", "domain", "areas", "regions", "environments", "buffered", "column"
]
Dates: TypeAlias = Literal["later", "other", "in-order"]  # the last goes by the rows' order, without a time
LEAD = "lead"  # the name under which the steps from an origin to its forecast are shown


class QuestionDict(TypedDict):
    groups: Groups | None
    places: Places | None
    dates: Dates | None
    gap: str | float | None
    block_size: float | None
    buffer: float | None
    column: str | None
    metres: bool
    horizon: NotRequired[int]  # only a forecast has these two
    step: NotRequired[Any]  # the fields of a Step


@dataclass(frozen=True, kw_only=True)
class Question:
    """Whether the groups, places and dates will be new. With no field set, only the rows will be.

    A table's roles say which column is which, and `Data.question` holds what the user stated besides. A
    splitter completes it. The test rows are drawn to ask the same, and the seal stores its fields.
    """

    groups: Groups | None = None
    places: Places | None = None
    dates: Dates | None = None
    gap: str | float | None = None  # between the training and held-out dates, from `plain_duration`
    block_size: float | None = None  # if the user gave one
    buffer: float | None = None
    column: str | None = None  # whose folds are the places
    metres: bool = field(default=True, compare=False)  # or else distances are in the coordinates' own units
    horizon: int | None = None  # forecasts are for 1 to this many steps ahead
    step: Step | None = field(default=None, compare=False)  # found from the times, if there is a horizon

    def __post_init__(self) -> None:
        stored: object = self.step
        if isinstance(stored, dict):
            object.__setattr__(self, "step", Step(**stored))

    @property
    def is_map(self) -> bool:
        """Whether held-out rows are to lie as far from the training rows as the area to be mapped does."""
        return self.places in ("sampled-area", "domain")

    @property
    def holds_out_sites(self) -> bool:
        """Whether whole groups or places are held out, whatever is done with the dates."""
        return self.groups == "new" or self.places is not None

    def agrees_with(self, other: "Question") -> bool:
        """Whether scores for the two can stand side by side.

        Rows drawn with no thought of groups come from the same ones. New places keep any groups whole.
        """
        if replace(self, groups=other.groups) != other:
            return False
        groups = {self.groups, other.groups}
        if len(groups) == 1 or "new" not in groups:
            return True
        return self.places is not None and None in groups

    def to_dict(self) -> QuestionDict:
        stored = asdict(self)
        if self.horizon is None:
            del stored["horizon"], stored["step"]
        return cast(QuestionDict, stored)

    def steps_in_words(self, first: int, last: int) -> str:
        """A range of steps in words, as in "1 to 12 months"."""
        name = self.step.name if self.step else "step"
        return counted(last, name) if first == last else f"{first:,} to {counted(last, name)}"

    def in_words(self, *, settings: bool = False) -> str:
        """The question in words, as in "new sites at later dates". `settings` adds block sizes and gaps."""
        if self.horizon is not None:
            return f"forecasts {self.steps_in_words(1, self.horizon)} ahead"
        sites = self._sites_in_words(settings)
        if self.dates is None:
            if self.groups == "same" and self.places is None:
                return f"new rows from {sites}"
            return sites or "new rows like these"
        dates = _DATES[self.dates]
        if settings and self.gap:
            dates += f" (after a gap of {self.gap})"
        return f"{sites} at {dates}" if sites else dates

    def _sites_in_words(self, settings: bool) -> str | None:
        if self.places is None:
            return None if self.groups is None else _GROUPS[self.groups]
        buffer = spell_distance(self.buffer or 0, metres=self.metres)
        words = _PLACES[self.places].format(buffer=buffer, column=self.column)
        if settings and self.places == "areas":
            sizes = {"block size": self.block_size, "block buffer": self.buffer}
            stated = [
                f"{name} {spell_distance(size, metres=self.metres)}" for name, size in sizes.items() if size
            ]
            if stated:
                words += f" ({', '.join(stated)})"
        return f"{words} in {_GROUPS['same']}" if self.groups == "same" else words


_GROUPS = {"new": "new sites or groups", "same": "the same sites or groups"}
_PLACES = {
    "sampled-area": "a map of the sampled area",
    "domain": "a map of the given domain",
    "areas": "new areas",
    "regions": "new regions",
    "environments": "new environments",
    "buffered": "places more than {buffer} from the data",
    "column": "other folds of the column {column!r}",
}
_DATES = {"later": "later dates", "other": "other dates", "in-order": "later rows"}
