"""The numbers behind a selection's plots, from its held-out predictions and its final model."""

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from foldwise.core.errors import InputError
from foldwise.evidence.boundary import decision_boundary
from foldwise.evidence.gathering import gather
from foldwise.evidence.map_preview import map_preview
from foldwise.evidence.series import series_panels
from foldwise.evidence.summaries import interval_bands
from foldwise.maps.rasters import Rasters
from foldwise.prediction.fitted_model import PREDICTION_LEVEL, FittedModel
from foldwise.results.evidence import Evidence, ResponseCurve
from foldwise.results.result import strict
from foldwise.selection.choice import Choice
from foldwise.selection.procedure import Procedure

if TYPE_CHECKING:  # it loads SciPy
    from foldwise.geometry.applicability import Applicability


def evidence_for(
    procedure: Procedure,
    choice: Choice,
    model: FittedModel,
    *,
    area: "Applicability | None",
    responses: list[ResponseCurve] | None,
    rasters: Rasters | None,
) -> Evidence:
    data = choice.held_out.data.with_columns()
    evidence = gather(
        data,
        choice.held_out.folds,
        choice.predictions,
        seed=procedure.seed,
        domain=procedure.domain,
        area=area,
    )
    if boundary := decision_boundary(model.fitted, data, procedure.seed):
        evidence["boundary"] = boundary
    if responses is not None:
        evidence["responses"] = responses
    if rasters:
        with suppress(InputError):  # the model reads something that has no layer
            evidence["prediction_map"] = map_preview(model, rasters)
    if not model.why_no_interval():
        held_out = model.held_out_intervals(PREDICTION_LEVEL)
        if not np.isnan(held_out[2]).all():
            evidence["validation"]["intervals"] = interval_bands(*held_out, PREDICTION_LEVEL)
    if data.ahead is not None:
        evidence["validation"]["series"] = series_panels(model, data, choice.predictions)
    return strict(evidence)
