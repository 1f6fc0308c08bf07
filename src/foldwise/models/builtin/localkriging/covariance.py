"""A covariance of two exponential scales with one anisotropy, and how it is learned from neighbourhoods."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats

_MOST_STEPS = 12
_SMALL_GAIN = 1.0  # in log-likelihood
_LONGEST_STEP = 1.5
# A prior around the start, for what the rows leave open. The settings are the logarithms of two sills, two
# ranges, the nugget and the stretch, and then the shear.
_PRIOR_SDS = np.array([3, 3, 3, 3, 4, 0.35, 0.7])
_LEAST_NUGGET = 1e-6  # of the sills, which keeps every system solvable
_ENTRIES_AT_ONCE = 2**16


@dataclass(frozen=True, eq=False, kw_only=True)
class Covariance:
    """The sum of sill x exp(-distance / range) over the scales, and a row's own `nugget` over its weight.

    Distances are measured once x has become stretch x (x + shear x y), and y has become y / stretch.
    """

    sills: Floats
    ranges: Floats
    nugget: float
    stretch: float = 1.0
    shear: float = 0.0

    def transformed(self, places: Floats) -> Floats:
        """The places in the space where the covariance is the same in every direction."""
        moved = places.copy()
        moved[..., 0] = self.stretch * (places[..., 0] + self.shear * places[..., 1])
        moved[..., 1] /= self.stretch
        return moved

    def by_scale(self, distances: Floats) -> list[Floats]:
        parts = [distances * (-1 / length) for length in self.ranges]
        for part, sill in zip(parts, self.sills, strict=True):
            np.exp(part, out=part)
            part *= sill
        return parts

    def at(self, distances: Floats, weights: Floats) -> Floats:
        """The matrix of rows with these distances between them, or a stack of such matrices."""
        total, *others = self.by_scale(distances)
        for part in others:
            total += part
        return _with_diagonal(total, self.nugget / weights)

    def kriging_weights(self, offsets: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The weights of each point's neighbours, at transformed offsets, and the variance they explain."""
        to_point = sum(self.by_scale(np.linalg.norm(offsets, axis=2)), np.zeros(weights.shape))
        solved = np.linalg.solve(self.at(_distances_within(offsets), weights), to_point[..., None])[..., 0]
        return np.asarray(solved, dtype=np.float64), np.sum(solved * to_point, axis=1)


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """A line for each held-out place: its neighbours, and then itself."""

    offsets: Floats  # (held out, neighbours + 1, axes), from the held-out place
    values: Floats
    weights: Floats

    def __getitem__(self, lines: slice) -> "Neighbourhoods":
        return Neighbourhoods(self.offsets[lines], self.values[lines], self.weights[lines])


def batches(count: int, neighbours: int) -> list[slice]:
    """Slices of `count` points whose matrices stay in the processor's cache."""
    step = max(1, _ENTRIES_AT_ONCE // neighbours**2)
    return [slice(start, start + step) for start in range(0, count, step)]


def _distances_within(places: Floats) -> Floats:
    """The distances within each set of places (sets, places, axes). Precise only for places near 0."""
    squares = np.square(places).sum(axis=2, keepdims=True)
    ones = np.ones_like(squares)
    left, right = (
        np.concatenate(parts, axis=2) for parts in ([places, squares, ones], [-2 * places, ones, squares])
    )
    distances: Floats = left @ right.transpose(0, 2, 1)
    np.einsum("nii->ni", distances)[:] = 0
    return np.asarray(np.sqrt(np.abs(distances, out=distances), out=distances))


def learn_covariance(held_out: Neighbourhoods, start: Covariance) -> Covariance:
    """Maximise the likelihood of each held-out value given its neighbours, by Fisher scoring."""
    first = np.array([*np.log([*start.sills, *start.ranges, start.nugget, start.stretch]), start.shear])

    def penalised(settings: Floats) -> tuple[float, Floats, Floats]:
        parts = [
            _scoring(_covariance(settings), held_out[lines]) for lines in batches(*held_out.values.shape)
        ]
        loss, gradient, information = (np.sum(values, axis=0) for values in zip(*parts, strict=True))
        away = (settings - first) / _PRIOR_SDS
        return loss + away @ away / 2, gradient + away / _PRIOR_SDS, information + np.diag(_PRIOR_SDS**-2.0)

    settings, share = first, 1.0
    loss, gradient, information = penalised(settings)
    for _ in range(_MOST_STEPS):
        step = -share * np.linalg.solve(information, gradient)
        if -gradient @ step / 2 < _SMALL_GAIN:
            break
        step *= min(1, _LONGEST_STEP / np.abs(step).max())
        tried = penalised(settings + step)
        if tried[0] < loss:
            settings, share = settings + step, 1.0
            loss, gradient, information = tried
        else:
            share /= 4
    return _covariance(settings)


def _covariance(settings: Floats) -> Covariance:
    sills, ranges, (nugget, stretch) = np.exp(settings[:6]).reshape(3, 2)
    nugget += _LEAST_NUGGET * sills.sum()
    return Covariance(sills=sills, ranges=ranges, nugget=nugget, stretch=stretch, shear=settings[6])


def _scoring(covariance: Covariance, held_out: Neighbourhoods) -> tuple[float, Floats, Floats]:
    """The negative log-likelihood, its gradient in the settings, and their information.

    With a contrast c of 1 for the held-out place and minus the kriging weights for its neighbours, the error
    is c'y and its variance c'Cc. Both change with a setting only through dC c.
    """
    places, noise = covariance.transformed(held_out.offsets), covariance.nugget / held_out.weights
    distances = _distances_within(places)
    scales = covariance.by_scale(distances)
    matrix = _with_diagonal(scales[0] + scales[1], noise)
    known = np.stack([matrix[:, :-1, -1], held_out.values[:, :-1]], axis=2)
    solved = np.linalg.solve(matrix[:, :-1, :-1], known)
    contrast = np.column_stack([-solved[..., 0], np.ones(len(solved))])
    error = np.sum(contrast * held_out.values, axis=1)
    variance = np.sum(contrast * matrix[:, -1], axis=1)

    column = contrast[..., None]
    changes = [scale @ column for scale in scales]
    for scale, length in zip(scales, covariance.ranges, strict=True):
        scale /= length
        changes.append((scale * distances) @ column)
    changes.append(noise[..., None] * column)
    slopes = np.divide(scales[0] + scales[1], -distances, out=np.zeros_like(distances), where=distances > 0)
    changes.append(_by_anisotropy(slopes, places, column) * [1, covariance.stretch**2])
    change = np.concatenate(changes, axis=2)

    of_variance = np.einsum("nk,nks->ns", contrast, change) / variance[:, None]
    of_error = -np.einsum("nk,nks->ns", solved[..., 1], change[:, :-1]) / np.sqrt(variance)[:, None]
    z = error / np.sqrt(variance)
    loss = float(np.sum(np.log(variance) + z**2)) / 2
    gradient = z @ of_error + (1 - z**2) @ of_variance / 2
    return loss, gradient, of_error.T @ of_error + of_variance.T @ of_variance / 2


def _by_anisotropy(slopes: Floats, places: Floats, column: Floats) -> Floats:
    """The products with `column` of slopes x (dx² - dy²) and of slopes x dx dy, without making those."""
    x, y = places[..., 0], places[..., 1]
    powers = np.stack([np.ones_like(x), x, y, x**2 - y**2, x * y], axis=2)
    plain, by_x, by_y, by_squares, by_product = np.moveaxis(slopes @ (powers * column), 2, 0)
    stretching = (x**2 - y**2) * plain - 2 * (x * by_x - y * by_y) + by_squares
    return np.stack([stretching, x * y * plain - x * by_y - y * by_x + by_product], axis=2)


def _with_diagonal(matrices: Floats, added: Floats) -> Floats:
    np.einsum("...ii->...i", matrices)[:] += added
    return matrices
