"""Every candidate on the same folds."""

from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any

from foldwise import running, splitters
from foldwise.errors import InputError
from foldwise.folds import Folds
from foldwise.geometry.domain import read_domain
from foldwise.metrics import Costs, Metric, Scores, applicable, default_metric, get_metric
from foldwise.models import Model, Models, check_neighbours, default_models, list_candidates, named_models
from foldwise.result import strict
from foldwise.running import Progress, RunSettings
from foldwise.selection.choice import choose
from foldwise.selection.rules import Rule
from foldwise.selection.threshold import Threshold
from foldwise.selection.trial import Trial
from foldwise.splitters.protocol import check_count
from foldwise.workflow import summary
from foldwise.workflow.context import Context
from foldwise.workflow.dataset import Dataset
from foldwise.workflow.division import Division
from foldwise.workflow.records import Records
from foldwise.workflow.selection import Extras, Selection
from foldwise.workflow.splitting import splitter_for


class Evaluation(Records):
    """The held-out predictions of every candidate. Scores are derived from them when first asked for."""

    def __init__(self, trial: Trial, context: Context, *, train_scores: bool) -> None:
        self.trial, self.context, self._train_scores = trial, context, train_scores

    @property
    def folds(self) -> Folds:
        return self.trial.folds

    @property
    def names(self) -> list[str]:
        """The candidates, in the order of every array of scores."""
        return [candidate.name for candidate in self.trial.candidates]

    def scores(self, metric: str | Metric | Costs | None = None, *, training: bool = False) -> Scores:
        """Each candidate's headline `score`, and its `per_split` scores with their `mean` and `sd`.

        With `training=True` they are on the rows that each split was fitted to, which costs the fits again.
        """
        trial = self.on_training if training else self.trial
        chosen = (
            default_metric(trial.data, trial.contest.blocks)
            if metric is None
            else get_metric(metric, trial.data)
        )
        return summary.figures(trial.contest, chosen)

    def select(
        self,
        metric: str | Metric | Costs | None = None,
        *,
        rule: Rule = "best",
        threshold: Threshold | None = None,
        nested: bool = False,
        permutations: int = 0,
        learning_curve: bool | None = None,
        intervals: str | tuple[str, ...] = (),
    ) -> Selection:
        """Choose one candidate. The last four options add analyses to its result and report.

        Args:
            metric: What to choose by; the Brier score or RMSE by default.
            rule: "best", where ties go to the simpler model, or "one-se".
            threshold: For two classes: a probability, or a metric or `Costs` to tune one for.
            nested: Also validate the whole procedure, choosing again inside each fold.
            permutations: Also run a permutation test with this many shuffles.
            learning_curve: Whether to add one; by default, reports have one where it is quick.
            intervals: Also give the intervals of "corrected-t" or "conservative-z".
        """
        choice = choose(self.trial.contest, metric, rule=rule, threshold=threshold)
        intervals = (intervals,) if isinstance(intervals, str) else intervals
        extras = Extras(
            nested=nested, permutations=permutations, learning_curve=learning_curve, intervals=intervals
        )
        extras.check(self.trial.data)
        training = self.on_training if self._train_scores else None
        selection = Selection(self.trial, choice, self.context, extras, training)
        if self.context.on_select is not None:
            self.context.on_select(selection)
        return selection

    @cached_property
    def on_training(self) -> Trial:
        return self.trial.again(self.trial.data, self.folds.on_training_rows())

    def to_dict(self) -> dict[str, Any]:
        trial = self.trial
        training = self.on_training if self._train_scores else None
        metric = default_metric(trial.data, trial.contest.blocks)
        entries = summary.candidates(trial, applicable(trial.data), metric, training=training)
        about = {**self.context.about(trial), "metric": metric.name, "cv": summary.cv(trial.folds)}
        opened = self.context.record.opened if self.context.record else 0
        return dict(strict({**about, "candidates": entries, "opened": opened}))

    def to_records(self) -> list[dict[str, Any]]:
        return summary.candidate_records(self.to_dict())

    def __repr__(self) -> str:
        return f"<Evaluation: {len(self.trial.candidates):,} candidates, by {self.folds.description}>"


def evaluate(
    data: Dataset,
    models: Models | Model | str | None = None,
    *,
    cv: Any = None,
    seed: int = 0,
    domain: Any = None,
    train_scores: bool = False,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Cross-validate models on all rows, with no test set. For the options, see `Study.evaluate`."""
    check_dataset(data, seed)
    context = Context(division=Division(data), seed=seed, domain=read_domain(domain, data))
    settings = RunSettings(n_jobs=n_jobs, scheduler=scheduler, seed=seed)
    return run_evaluation(context, models, cv, settings, progress, train_scores=train_scores)


def check_dataset(data: object, seed: object) -> None:
    if not isinstance(data, Dataset):
        raise InputError(
            f"The data is a {type(data).__name__}; wrap it first, as in fw.Dataset(table, target='y')."
        )
    if data.roles.target is None:
        raise InputError("The Dataset has no target; name the column to predict with target=.")
    check_count("The seed", seed, least=0)


def run_evaluation(
    context: Context,
    models: Models | Model | str | None,
    cv: Any,
    settings: RunSettings,
    progress: Progress | None,
    *,
    train_scores: bool,
) -> Evaluation:
    dataset = context.division.dataset
    cv, domain = splitter_for(cv, dataset, context.domain)
    given = {} if models is None else named_models(models)
    # Copied, because the final fit comes later, and the caller may have changed the estimator by then.
    named = {
        name: replace(_spelled(each, dataset), estimator=deepcopy(each.estimator))
        for name, each in given.items()
    }
    fold_column = splitters.fold_column(cv)
    data, notes = context.division.training(without=fold_column)
    wanted = {feature for model in named.values() for feature in _named_features(model)} - set(data.features)
    if wanted:
        # One model may name a column that would be left out; the others still don't get it.
        named = {name: replace(each, features=each.predictors(data) or None) for name, each in named.items()}
        data, notes = context.division.training(without=fold_column, keep=wanted)
    folds = splitters.make_folds(cv, data, seed=context.seed, domain=domain)
    smallest = len(data) - folds.leave_out if folds.leave_out else int(folds.train_sizes.min())
    candidates = list_candidates(named or named_models(default_models(data)), data, smallest)
    check_neighbours(candidates, smallest)
    settings = replace(settings, progress=progress)
    outcomes = running.cross_validate(candidates, data, folds, settings)
    trial = Trial(
        candidates=candidates,
        outcomes=outcomes,
        data=data,
        folds=folds,
        settings=settings,
        cv=cv,
        domain=domain,
        seed=context.seed,
    )
    return Evaluation(trial.checked(), replace(context, notes=tuple(notes)), train_scores=train_scores)


def _named_features(model: Model) -> list[str]:
    sets = [model.features or (), *(each for grid in model.grids for each in grid.get("features", ()))]
    return [name for each in sets for name in each]


def _spelled(model: Model, dataset: Dataset) -> Model:
    """The model with its columns under the table's own spelling."""
    if not (model.offset or _named_features(model)):
        return model

    def names(features: Any) -> list[str]:
        return [dataset.column_name(name) for name in features]

    return replace(
        model,
        features=model.features and names(model.features),
        offset=model.offset and dataset.column_name(model.offset),
        grid=[
            {
                key: [names(each) for each in values] if key == "features" else values
                for key, values in grid.items()
            }
            for grid in model.grids
        ],
    )
