"""`localkriging`: kriging from each point's neighbours, with a learned covariance, for any number of rows."""

from typing import Any

from foldwise.core.data import Data
from foldwise.geometry.hull import fill_hull
from foldwise.geometry.points import Points
from foldwise.models.builtin import kriging
from foldwise.models.builtin.definition import BuiltIn, Inputs, Paper, Size, Values, Words


def _estimator(data: Data) -> Any:
    from foldwise.models.builtin.localkriging.estimator import LocalKriging

    return LocalKriging(lonlat=data.lonlat)


def _pipeline(estimator: Any, inputs: Inputs) -> Any:
    """The estimator alone: kriging makes its own terms, so it has no earlier steps."""
    return estimator.set_params(categories=inputs.categories)


def _grid(stated: Values, size: Size) -> Values:
    """The domain's mean gap. It comes from coordinates alone, so it tells a fold no held-out value."""
    data = size.data
    if not stated.keys().isdisjoint(kriging.COVARIANCE_KEYS):  # then the folds choose the rest of it
        return kriging.BUILT_IN.grid(stated, size)
    if data.coords is None:  # the model is refused when its terms are made
        return {}
    points = Points.of(data.coords, lonlat=data.lonlat)
    domain = fill_hull(points) if data.domain is None else Points.of(data.domain, lonlat=data.lonlat)
    return {"gap": [float(f"{points.nearest_chords(domain.xyz).mean():.2g}")]}


BUILT_IN = BuiltIn(
    words=Words(
        "nearest-neighbour kriging",
        paper=Paper(
            "Vecchia 1988",
            "Vecchia, A. V. (1988). Estimation and model identification for continuous spatial processes. "
            "Journal of the Royal Statistical Society B 50, 297–312.",
        ),
        settings={
            "neighbours": "{} neighbours",
            "gap": "an anisotropic covariance of two exponential scales, learned for a mean gap of {}",
            "range": "a range of {}",
            "nugget": "a nugget of {}",
        },
    ),
    estimator=_estimator,
    pipeline=_pipeline,
    roles=lambda data: ("coords",),
    floored=True,
    task="regression",
    grid=_grid,
)
