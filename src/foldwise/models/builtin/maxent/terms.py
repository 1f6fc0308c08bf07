"""MaxEnt's terms and their penalties, as R's maxnet defines them (Phillips and others 2017)."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy.sparse import csr_array

from foldwise.core.arrays import Floats, Ints

KNOTS = 50
_FEWEST_PRESENCES = {"l": 0, "q": 10, "h": 15, "p": 80}
# A penalty's factor against the number of presences. The richest class present sets it for the three.
_FACTORS = {
    "p": ((0, 10, 17, 30, 100), (2.6, 1.6, 0.9, 0.55, 0.05)),
    "q": ((0, 10, 17, 30, 100), (1.3, 0.8, 0.5, 0.25, 0.05)),
    "l": ((10, 30, 100), (1, 0.2, 0.05)),
}
_CATEGORY_FACTORS = ((0, 10, 17), (0.65, 0.5, 0.25))
_HINGE_FACTOR = 0.5

_AT = np.arange(KNOTS)[:, None]
# Each hinge's value at each knot: those that rise from a knot to the end, then from the start to a knot.
_HINGES = np.hstack([(_AT - _AT[:-1].T) / (KNOTS - 1 - _AT[:-1].T), _AT / _AT[1:].T]).clip(0, 1)


def classes_for(classes: str, presences: int) -> str:
    if classes == "default":
        return "".join(letter for letter, fewest in _FEWEST_PRESENCES.items() if presences >= fewest)
    if not isinstance(classes, str) or not classes or set(classes) - _FEWEST_PRESENCES.keys():
        raise ValueError(
            f"classes is {classes!r}; give 'default', or any of l (linear), q (quadratic), h (hinge) and "
            "p (product), as in lqh"
        )
    return classes


@dataclass(frozen=True, eq=False, kw_only=True)
class Terms:
    """MaxEnt's terms, in order: products of two columns, categories' indicators, then each number's hinges.

    Among the products, column 0 is a constant, so they include the linear and quadratic terms.
    """

    classes: str
    low: Floats  # per number
    high: Floats
    pairs: Ints  # (2, products)
    levels: list[tuple[int, float]]  # a category's column, and the code that is indicated

    @classmethod
    def of(cls, numbers: Floats, codes: Floats, classes: str) -> "Terms":
        """The terms for these numbers and categories' codes, a line for each predictor.

        Every number must vary.
        """
        first, second = np.triu_indices(len(numbers) + 1)
        kind = np.where(first == 0, "l", np.where(first == second, "q", "p"))
        wanted = np.isin(kind, list(classes)) & (second > 0)
        return cls(
            classes=classes,
            low=numbers.min(axis=1),
            high=numbers.max(axis=1),
            pairs=np.array([first[wanted], second[wanted]]),
            levels=[
                (at, code)
                for at, line in enumerate(codes)
                if len(distinct := np.unique(line)) > 1
                for code in distinct[~np.isnan(distinct)].tolist()
            ],
        )

    @property
    def first_hinge(self) -> int:
        return int(self.pairs.shape[1]) + len(self.levels)

    def __len__(self) -> int:
        hinges = len(self.low) * 2 * (KNOTS - 1) if "h" in self.classes else 0
        return self.first_hinge + hinges


class TermValues:
    """The terms' values in some rows. The whole matrix is never made."""

    def __init__(self, terms: Terms, numbers: Floats, codes: Floats) -> None:
        self.terms = terms
        self.codes = codes
        self.factors = np.ones((len(numbers) + 1, numbers.shape[1]))
        np.clip(numbers, terms.low[:, None], terms.high[:, None], out=self.factors[1:])

    def __len__(self) -> int:
        return int(self.factors.shape[1])

    def column(self, term: int) -> Floats:
        terms = self.terms
        if term < terms.pairs.shape[1]:
            return np.asarray(self.factors[terms.pairs[0, term]] * self.factors[terms.pairs[1, term]])
        if term < terms.first_hinge:
            category, code = terms.levels[term - terms.pairs.shape[1]]
            return np.asarray(self.codes[category] == code, dtype=np.float64)
        number, hinge = divmod(term - terms.first_hinge, _HINGES.shape[1])
        start, stop = (hinge, KNOTS - 1) if hinge < KNOTS - 1 else (0, hinge - KNOTS + 2)
        return np.asarray(((self._positions(number) - start) / (stop - start)).clip(0, 1))

    def hinge_sum(self, coefficients: Floats) -> Floats:
        """Each row's sum of hinges times their coefficients.

        All of a number's hinges add up to one line that bends at the knots.
        """
        total = np.zeros(len(self))
        for number, own in enumerate(coefficients.reshape(-1, _HINGES.shape[1])):
            if own.any():
                heights, position = _HINGES @ own, self._positions(number)
                knot = position.astype(np.intp)
                total += heights[knot] + np.diff(heights, append=0)[knot] * (position - knot)
        return total

    def _positions(self, number: int) -> Floats:
        """Each row's position among one number's knots, counted from 0."""
        low, high = self.terms.low[number], self.terms.high[number]
        return np.asarray((self.factors[number + 1] - low) / (high - low) * (KNOTS - 1))


class TrainingValues(TermValues):
    """The terms' values in the training rows, of which the first `presences` are the presences."""

    def __init__(self, terms: Terms, numbers: Floats, codes: Floats, presences: int) -> None:
        super().__init__(terms, numbers, codes)
        self.presences = presences
        hinged = range(len(numbers)) if "h" in terms.classes else ()
        position = np.array([self._positions(number) for number in hinged]).reshape(-1, len(self)).T
        knot = np.minimum(position.astype(np.intp), KNOTS - 2)
        column, beyond = knot + KNOTS * np.arange(len(hinged)), position - knot
        # Each row is a mixture of the two knots around it, so sums over rows need only sums by knot.
        self._by_knot = csr_array(
            (
                np.stack([1 - beyond, beyond], axis=2).ravel(),
                np.stack([column, column + 1], axis=2).ravel(),
                np.arange(len(self) + 1) * 2 * len(hinged),
            ),
            shape=(len(self), KNOTS * len(hinged)),
        ).T
        indicators = [self.column(term) for term in range(terms.pairs.shape[1], terms.first_hinge)]
        self._indicators = csr_array(np.reshape(indicators, (-1, len(self))))

    def sums(self, weights: Floats) -> Floats:
        """Each term's weighted sum over the rows."""
        products = (self.factors * weights) @ self.factors.T
        hinges = (self._by_knot @ weights).reshape(-1, KNOTS) @ _HINGES
        return np.concatenate([products[*self.terms.pairs], self._indicators @ weights, hinges.ravel()])

    def ranges(self) -> Floats:
        """The least and greatest of each term that isn't a hinge."""
        columns = map(self.column, range(self.terms.first_hinge))
        return np.reshape([(column.min(), column.max()) for column in columns], (-1, 2))

    def penalties(self, ranges: Floats) -> Floats:
        """Each term's penalty on the mean log-likelihood of a presence, at a multiplier of 1."""
        terms, count = self.terms, self.presences
        own = TermValues(terms, self.factors[1:, :count], self.codes[:, :count])
        hinges = self._by_knot[:, :count].toarray().reshape(-1, KNOTS, count)
        lines = [np.reshape([own.column(term) for term in range(terms.first_hinge)], (-1, count))]
        lines += [_HINGES.T @ by_knot for by_knot in hinges]
        spread = np.concatenate([line.std(axis=1, ddof=min(1, count - 1)) for line in lines])
        richest = next((letter for letter in _FACTORS if letter in terms.classes), "l")
        products, first_hinge = terms.pairs.shape[1], terms.first_hinge
        spread[:products] *= np.interp(count, *_FACTORS[richest])
        spread[products:first_hinge] *= np.interp(count, *_CATEGORY_FACTORS)
        spread[first_hinge:] = _HINGE_FACTOR * np.maximum(spread[first_hinge:], 1 / sqrt(count))
        widths = np.pad(np.ptp(ranges, axis=1), (0, len(terms) - first_hinge), constant_values=1)
        return np.asarray(np.maximum(spread / sqrt(count), 0.001 * widths))

    def peaks(self, values: Floats) -> Floats:
        """The values, with 0 for each hinge that a neighbour exceeds. Neighbours are nearly the same term."""
        peaks = values.copy()
        hinges = peaks[self.terms.first_hinge :].reshape(-1, KNOTS - 1)
        padded = np.pad(hinges, [(0, 0), (1, 1)])
        hinges[(hinges < padded[:, 2:]) | (hinges <= padded[:, :-2])] = 0
        return peaks
