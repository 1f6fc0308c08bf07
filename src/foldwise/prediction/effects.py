"""A formula's effects: each term's estimate, standard error and interval, and the random effects' spread."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.inference import coefficient_errors
from foldwise.inference.coefficient_errors import CoefficientErrors, LikelihoodFit, MixedFit
from foldwise.inference.dispersion import overdispersion
from foldwise.inference.spatial_blocks import blocks_if_alike
from foldwise.models import FittedCandidate
from foldwise.models.coefficients import INTERCEPT
from foldwise.models.distributions import Distribution, DistributionName, as_counts
from foldwise.models.formula_pipelines import bound_formula, likelihood_of, maximised_likelihood
from foldwise.models.formulas.step import FormulaTerms
from foldwise.models.mixed.estimator import MixedModel, RandomEffect
from foldwise.models.target import fitted_target
from foldwise.results.effects import EffectDict, EffectsDict, ErrorBasis, RandomEffectDict, UnitsDict
from foldwise.results.result import strict
from foldwise.splitters.independent_units import TIME_BLOCK, independent_units, time_blocks
from foldwise.splitters.spatial.sample import spatial_units

_WITHIN_GROUPS = 0.1  # a column with less of its variance within groups is judged by their number


def effects_of(
    fitted: FittedCandidate, training: Data, seed: int, dated: frozenset[str] = frozenset()
) -> EffectsDict | None:
    """A formula's effects. None with a penalty or other settings, or for more than two classes.

    A prediction fills a missing value with the mean, which would bias an effect. So effects are those of a
    fit to the complete rows, as in R. `dated` are the predictors that hold dates.
    """
    candidate = fitted.candidate
    likelihood = maximised_likelihood(candidate.source)
    if likelihood is None or candidate.params or len(training.classes) > 2:
        return None
    bound, X = bound_formula(candidate.source, training)
    counted = np.ones(len(training), dtype=bool) if training.weights is None else training.weights > 0
    complete = bound.complete(X) & counted
    for _, undefined in fitted.undefined_terms(training):  # only test rows can have these
        complete &= ~undefined
    data = training
    if not complete.all():
        data = training.take(np.flatnonzero(complete))
        if len(np.unique(data.y)) < 2:
            return None
        try:
            fitted = candidate.fit(data, seed)
        except InputError:
            return None
    estimation = _Estimation(fitted, data, likelihood.distribution, dated)
    return strict(estimation.to_dict(incomplete=int(np.count_nonzero(counted & ~complete))))


def overdispersion_of(fitted: FittedCandidate, training: Data) -> float | None:
    """How many times Poisson's variance the counts have about a `poisson` model's fit, if clearly more."""
    source = fitted.candidate.source
    likelihood = likelihood_of(source)
    if likelihood is None or likelihood.distribution != "poisson" or source.transform:
        return None
    if fitted.candidate.reads_past or not np.array_equal(training.y, training.y.round()):
        return None
    means = fitted.predict(training).predicted[0]
    return overdispersion(training.y, means, training.weights, 1 + len(fitted.estimator[-1].coef_))


@dataclass(frozen=True, eq=False)
class _Estimation:
    """A formula's fit to these rows, all of which are complete."""

    fitted: FittedCandidate
    data: Data
    family: DistributionName  # in R's sense
    dated: frozenset[str]

    def to_dict(self, *, incomplete: int) -> EffectsDict:
        source, distribution = self.fitted.candidate.source, self._distribution
        basis, errors = self._errors
        return {
            "distribution": self.family,
            "link": source.transform or distribution.link,
            "terms": self._term_entries(errors),
            "references": self._terms.design_.with_dates(self.dated).references,
            "random": [entry for effect in self._random for entry in _spreads(effect)],
            "residual_sd": float(np.sqrt(distribution.dispersion)) if self.family == "gaussian" else None,
            "size": distribution.dispersion if self.family == "negbin" else None,
            "overdispersion": self._overdispersion,
            "errors": basis,
            "units": [
                UnitsDict(unit=unit, count=len(np.unique(units))) for unit, units in self._units.items()
            ],
            "rows": len(self.data),
            "incomplete": incomplete,
        }

    def _term_entries(self, errors: CoefficientErrors) -> list[EffectDict]:
        assert self._terms.basis_ is not None
        names = [INTERCEPT, *self._terms.design_.with_dates(self.dated).names]
        entries = [
            EffectDict(term=name, estimate=None, se=None, low=None, high=None, lacking="aliased")
            for name in names
        ]
        # The fit is for the second class.
        sign = -1 if self.data.classes and self.data.positive == 0 else 1
        estimates = sign * self._fit.contrasts @ self._coefficients
        for at, position in enumerate([0, *(self._terms.basis_.kept + 1).tolist()]):
            if self._unbounded[at]:
                entries[position]["lacking"] = "unbounded"
                continue
            estimate, half_width = estimates[at], errors.half_width[at]
            entries[position] = EffectDict(
                term=names[position],
                estimate=estimate,
                se=errors.se[at],
                low=estimate - half_width,
                high=estimate + half_width,
                lacking="replicates" if np.isnan(half_width) else None,
            )
        return entries

    @property
    def _final(self) -> Any:
        return self.fitted.estimator[-1]

    @property
    def _random(self) -> list[RandomEffect]:
        return self._final.random_ if isinstance(self._final, MixedModel) else []

    @property
    def _terms(self) -> FormulaTerms:
        terms: FormulaTerms = self._final.terms_ if self._random else self.fitted.estimator[0]
        return terms

    @cached_property
    def _columns(self) -> Floats:
        return self.fitted.candidate.table(self.data).X

    @cached_property
    def _design(self) -> Floats:
        return np.column_stack([np.ones(len(self.data)), self._terms.columns(self._columns)])

    @cached_property
    def _coefficients(self) -> Floats:
        """The coefficients of `_design`'s columns. Without terms, the estimator was given a constant."""
        coefficients = np.append(self._final.intercept_, self._final.coef_)
        return coefficients if self._design.shape[1] > 1 else coefficients.sum(keepdims=True)

    @cached_property
    def _observations(self) -> tuple[Floats, Floats, Floats]:
        """The target as the likelihood has it, the linear predictor with any offset, and the weights."""
        data, candidate = self.data, self.fitted.candidate
        if self._random:
            linear = self._final.linear_predictor(self._columns)[0]
        else:
            linear = self._design @ self._coefficients
        y, weights = fitted_target(candidate.source, data)
        if self.family in ("poisson", "negbin") and not candidate.source.transform:
            _, offset, weights = as_counts(y, weights, candidate.effort_in(data))
            return data.y, linear + offset, weights
        weights = np.ones(len(data)) if weights is None else weights
        if data.kind.balances_classes:
            weights = weights / np.bincount(y, weights)[y]
        return y.astype(np.float64), linear, weights / weights.mean()

    @cached_property
    def _distribution(self) -> Distribution:
        if self._random or self.family == "negbin":
            return Distribution(self.family, self._final.dispersion_)
        if self.family != "gaussian":
            return Distribution(self.family)
        y, linear, weights = self._observations
        variance = weights @ (y - linear) ** 2 / max(self._freedom, 1)
        return Distribution(self.family, max(float(variance), 1e-30 * float(y @ y)))

    @property
    def _freedom(self) -> int:
        return int(len(self.data) - self._design.shape[1])

    @cached_property
    def _fit(self) -> LikelihoodFit:
        assert self._terms.basis_ is not None
        y, linear, weights = self._observations
        scores, information = self._distribution.derivatives(y, self._distribution.mean(linear))
        return LikelihoodFit(
            design=self._design,
            scores=weights * scores,
            information=weights * information,
            contrasts=self._terms.basis_.to_original,
        )

    @cached_property
    def _unbounded(self) -> Bools:
        if self.family == "gaussian":
            return np.zeros(self._design.shape[1], dtype=bool)
        if self._is_amount:  # its units are arbitrary, and so are those of its information
            return coefficient_errors.unbounded(self._fit, 1e-6 * self._fit.information.sum())
        return coefficient_errors.unbounded(self._fit)

    @property
    def _is_amount(self) -> bool:
        """Whether Poisson's model is fitted to something other than counts."""
        y = self._observations[0]
        return self.family == "poisson" and not np.array_equal(y, y.round())

    @cached_property
    def _overdispersion(self) -> float | None:
        return overdispersion_of(self.fitted, self.data)

    @cached_property
    def _units(self) -> dict[str, Ints]:
        """Each way in which the roles say that rows may be alike, unless a random effect allows for it.

        Groups count even if new rows will come from the same ones: an effect is a claim about others too.
        """
        data = self.data
        units = {}
        if data.groups is not None:
            units["group"] = data.groups
        if data.time is not None:
            units[TIME_BLOCK] = time_blocks(data)
        if data.coords is not None:
            if about := independent_units(replace(data, time=None)):
                units[about["unit"]] = about["units"]
            if (blocks := self._spatial_blocks()) is not None:
                if not (units or self._random):  # so few blocks can give too small an error by chance
                    units["row"] = np.arange(len(data))
                units["spatial block"] = blocks
        groups = [self._groups_of(effect) for effect in self._random if effect.term.intercept]
        return {
            unit: numbers
            for unit, numbers in units.items()
            if not any(
                _lies_within(group, numbers) and (unit == TIME_BLOCK or _lies_within(numbers, group))
                for group in groups
            )
        }

    def _spatial_blocks(self) -> Ints | None:
        """Each row's block, if what the fixed terms leave is alike in space."""
        residuals = self._fit.scores + self._fit.information * self._sum_of(self._random)
        return blocks_if_alike(self.data, spatial_units(replace(self.data, groups=None)), residuals)

    def _sum_of(self, effects: Sequence[RandomEffect]) -> Floats:
        """What these random effects add to each row's linear predictor."""
        total = np.zeros(len(self.data))
        for effect in effects:
            columns = self._final.random_columns(effect.term, self._columns)
            total += (columns * effect.modes[self._groups_of(effect)]).sum(axis=1)
        return total

    def _groups_of(self, effect: RandomEffect) -> Ints:
        return effect.grouping.numbers(self._terms.formula.by_name(self._columns))

    @property
    def _errors(self) -> tuple[ErrorBasis, CoefficientErrors]:
        fit = self._fit
        is_weighted = np.ptp(self._observations[2]) > 1e-12  # and weights need not be inverse variances
        if self._random:
            mixed = MixedFit.of(fit, self._final.random_design(self._columns, self._random))
            by_unit = [self._mixed_errors_within(mixed, units) for units in self._units.values()]
            if is_weighted:
                by_unit.append(self._mixed_errors_within(mixed, np.arange(len(self.data))))
            return "mixed", CoefficientErrors.widest([self._mixed_errors(mixed.se), *by_unit])
        if self._units:
            by_unit = [
                coefficient_errors.cluster_robust_errors(
                    fit, units, jackknife=self._distribution.link == "log"
                )
                for units in self._units.values()
            ]
            return "clusters", CoefficientErrors.widest(by_unit)
        if is_weighted or self._overdispersion or self._is_amount:
            return "rows", coefficient_errors.row_robust_errors(fit)
        return "model", coefficient_errors.model_errors(
            fit, self._freedom if self.family == "gaussian" else np.inf
        )

    def _mixed_errors_within(self, mixed: MixedFit, units: Ints) -> CoefficientErrors:
        within = [effect for effect in self._random if _lies_within(self._groups_of(effect), units)]
        across = [effect for effect in self._random if effect not in within]
        return mixed.cluster_robust_errors(
            units, self._sum_of(within), self._final.random_design(self._columns, across)
        )

    def _mixed_errors(self, se: Floats) -> CoefficientErrors:
        """Wald's standard errors, with intervals that allow for what those leave out.

        A term that only groups replicate has their degrees of freedom. Maximum likelihood makes variances too
        small, by the share of the groups that such terms use up; and Poisson's may be too small as well.
        """
        assert self._terms.basis_ is not None
        matrix = self._terms.design_.matrix(self._columns)[:, self._terms.basis_.kept]
        replicates = np.full(len(se), float(len(self.data)))
        freedom = np.full(len(se), float(self._freedom))
        for effect in self._random:
            groups = self._groups_of(effect)
            columns = self._final.random_columns(effect.term, self._columns)
            counted = np.zeros(len(se), dtype=bool)
            for width in range(1, columns.shape[1] + 1):
                explained = _follow_groups(matrix, groups, columns[:, :width])
                follows = np.append(effect.term.intercept, explained) & ~counted
                fewer = follows & (len(effect.grouping) - follows.sum() < freedom)
                replicates[fewer], freedom[fewer] = len(effect.grouping), len(effect.grouping) - follows.sum()
                counted |= follows
        stretch = np.sqrt(replicates / freedom.clip(1) * (self._overdispersion or 1))
        return CoefficientErrors.of(se, freedom, stretch)


def _lies_within(inner: Ints, outer: Ints) -> bool:
    """Whether the rows of each inner group are all in one outer group."""
    return bool(np.unique([inner, outer], axis=1).shape[1] == len(np.unique(inner)))


def _follow_groups(matrix: Floats, groups: Ints, columns: Floats) -> Bools:
    """Which of the matrix's columns are, within each group, little but a sum of these random columns."""
    left = np.column_stack([columns, matrix])
    for at in range(columns.shape[1]):
        direction = left[:, at].copy()
        lengths = np.bincount(groups, direction**2).clip(1e-12 * direction @ direction + 1e-300)
        for column in left.T[at + 1 :]:
            column -= direction * (np.bincount(groups, direction * column) / lengths)[groups]
    return np.asarray(
        np.square(left[:, columns.shape[1] :]).mean(axis=0) < _WITHIN_GROUPS * matrix.var(axis=0)
    )


def _spreads(effect: RandomEffect) -> Iterator[RandomEffectDict]:
    covariance = effect.root @ effect.root.T
    sds = np.sqrt(covariance.diagonal())
    names = [INTERCEPT] if effect.term.intercept else []
    if effect.term.slope is not None:
        names.append(str(effect.term.slope))
    for at, name in enumerate(names):
        correlation = float(covariance[0, 1] / sds.prod()) if at and sds.all() else None
        yield RandomEffectDict(
            groups=effect.term.name,
            count=len(effect.grouping),
            term=name,
            sd=sds[at],
            correlation=correlation,
        )
