"""What a built-in model's file must say, and what it is told about the table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from foldwise.core.data import Data, Task
from foldwise.models.distributions import DistributionName
from foldwise.models.model import Model

Values: TypeAlias = dict[str, list[Any]]  # a grid: the values to try for each key


@dataclass(frozen=True, kw_only=True)
class Size:
    """What a default grid may depend on."""

    data: Data
    rows: int  # in the smallest training set
    columns: int  # the model's predictors
    dimensions: int  # its numbers, and each category's levels but one
    spread: float  # of the target as it is fitted
    level: float  # the size of that target's mean
    counts: bool  # whether the target is counts, and is fitted without a transform
    skewed: bool  # whether it is positive and skewed, and is fitted without a transform


# From a grid's last value, and whether that is its largest, to the values to try past it.
Beyond: TypeAlias = Callable[[Any, bool, Size], list[Any]]


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """The columns that a pipeline will be given, and how the user wants them prepared."""

    data: Data
    columns: tuple[str, ...]  # the predictors, and then the terms made from roles
    scale: bool  # whether numbers are standardised
    powers: bool  # whether the grid has a `degree`
    format_1: bool  # a study of format 1 gave powers, trees and solvers the predictors as they came

    @property
    def categories(self) -> tuple[int, ...]:
        """The positions of the columns that hold codes of levels."""
        return tuple(position for position, name in enumerate(self.columns) if name in self.data.levels)


@dataclass(frozen=True)
class Paper:
    """A paper that the methods paragraph cites."""

    citation: str  # as in "Breiman 2001"
    reference: str  # in full


@dataclass(frozen=True)
class Words:
    """How the methods paragraph names a model and its settings."""

    name: str  # as in "random forest"
    paper: Paper | None = None
    # By grid key, with {} for the values. A key such as "components=1" words that one value.
    settings: Mapping[str, str] = field(default_factory=dict)
    flags: Mapping[str, str] = field(default_factory=dict)  # for the settings that are true or false
    article: str = ""  # that the name takes in a sentence, if any


@dataclass(frozen=True, kw_only=True)
class Balancing:
    """What a model does when the kind of target asks that both classes weigh alike."""

    holds_for: Callable[[Mapping[str, Any]], bool]  # whether a candidate's grid values keep them so
    settings: Callable[[Data], Mapping[str, Any]] = lambda data: {}  # for the estimator


@dataclass(frozen=True)
class MaximumLikelihood:
    """How a generalised linear model fits a formula: by maximum likelihood, unless a penalty is stated."""

    distribution: DistributionName
    name: str  # of the model without a penalty, for the methods paragraph
    penalty: str | None = None  # the grid's key
    no_penalty: Callable[[Data], Mapping[str, Any]] = lambda data: {}  # settings for the estimator


@dataclass(frozen=True, kw_only=True)
class BuiltIn:
    """Everything about one built-in model.

    An estimator class of foldwise's own states its family, link and order of simplicity: see `OwnEstimator`.
    """

    words: Words

    # The estimator
    estimator: Callable[[Data], Any]  # unfitted, for the table's task
    pipeline: Callable[[Any, Inputs], Any]  # puts that estimator behind its preprocessing
    roles: Callable[[Data], tuple[str, ...]] = lambda data: ()  # whose terms it always gets, as if by `with=`
    reads_predictors: bool = True
    likelihood: MaximumLikelihood | None = None  # which random effects and standard errors need
    past_terms: tuple[str, ...] | None = None  # in a forecast: the only ones that it gets, if not all
    in_forecast: tuple[str, ...] = ()  # the built-in models that take its place there, if any
    is_trees: bool = False  # whether its splits have fixed tolerances, and so need a standardised target
    floored: bool = False  # whether its predictions of counts are kept above 0
    balancing: Balancing | None = None  # None if it can't make the classes weigh alike

    # Refusals and notes
    task: Task | None = None  # None if it is for both
    instead: str | None = None  # what to suggest for the other task, if not its usual linear model
    needs_counts: bool = False  # whether a negative target is refused
    check: Callable[[Data], None] = lambda data: None  # raises InputError for a table that it can't take
    note: Callable[[Data], str | None] = lambda data: None  # for the user, whenever it is compared

    # The grid
    aliases: Mapping[str, str] = field(default_factory=dict)  # short grid keys, and the estimator's
    # A stated grid as several, where one setting's default values depend on another's.
    split_grid: Callable[[Values, Size], list[Values]] = lambda stated, size: [stated]
    grid: Callable[[Values, Size], Values] = lambda stated, size: {}  # stated values take its place
    # A point of the grid as settings of the pipeline, where a key may stand for another estimator.
    settings: Callable[[dict[str, Any], Data], dict[str, Any]] = lambda params, data: params
    beyond: Mapping[str, Beyond] = field(default_factory=dict)  # for the keys whose grid may be widened
    worthwhile: float = 0.005  # the share of the loss that the grid's last step must gain to be widened

    # The comparison
    # What it adds to the default list, by label. It is asked only if the kind of target names it.
    as_default: Callable[[Data], dict[str, Model]] = lambda data: {}
    default_note: Callable[[], str | None] = lambda: None  # why it is in that list, if the user should know
    for_table: Callable[[Model, Data], Model] = lambda model, data: model  # another may stand in, by size
    for_blend: Callable[[Model, Data], Model] = lambda model, data: model  # when a blend is compared too
