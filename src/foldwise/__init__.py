"""Which model should I use, and how well will it really do on new data?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foldwise.api.evaluation import Evaluation, evaluate
    from foldwise.api.final import Final
    from foldwise.api.selection import Selection
    from foldwise.api.stored_study import open_study
    from foldwise.api.study import Study
    from foldwise.core.errors import FoldwiseError, InputError, SealError
    from foldwise.core.folds import Folds
    from foldwise.inference import Estimate
    from foldwise.metrics import Costs, own_metric
    from foldwise.models import Model
    from foldwise.prediction.fitted_model import FittedModel
    from foldwise.splitters import (
        Forward,
        Holdout,
        KFold,
        LeaveGroupOut,
        LeaveOneOut,
        LeavePOut,
        MonteCarlo,
        Predefined,
        TimeBlocks,
    )
    from foldwise.splitters.spatial import KNNDM, NNDM, Buffered, SpatialBlocks, SpatialClusters
    from foldwise.tables import ReadOptions
    from foldwise.workflow import diagnostics
    from foldwise.workflow.dataset import Dataset

# Names load on first use, so that `foldwise --help` waits for neither NumPy nor scikit-learn.
_MODULES = {
    "core.errors": "FoldwiseError InputError SealError",
    "core.folds": "Folds",
    "inference": "Estimate",
    "metrics": "Costs own_metric",
    "models": "Model",
    "splitters": "Forward Holdout KFold LeaveGroupOut LeaveOneOut LeavePOut MonteCarlo Predefined TimeBlocks",
    "splitters.spatial": "KNNDM NNDM Buffered SpatialBlocks SpatialClusters",
    "tables": "ReadOptions",
    "prediction.fitted_model": "FittedModel",
    "workflow.dataset": "Dataset",
    "api.evaluation": "Evaluation evaluate",
    "api.final": "Final",
    "api.selection": "Selection",
    "api.stored_study": "open_study",
    "api.study": "Study",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

__all__ = [
    "KNNDM", "NNDM", "Buffered", "Costs", "Dataset", "Estimate", "Evaluation", "Final", "FittedModel",
    "Folds", "FoldwiseError", "Forward", "Holdout", "InputError", "KFold", "LeaveGroupOut", "LeaveOneOut",
    "LeavePOut", "Model", "MonteCarlo", "Predefined", "ReadOptions", "SealError", "Selection",
    "SpatialBlocks", "SpatialClusters", "Study", "TimeBlocks", "diagnostics", "evaluate", "open_study",
    "own_metric",
]  # fmt: skip

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "diagnostics":
            return import_module("foldwise.workflow.diagnostics")
        if name == "model_selection":
            return import_module("foldwise.model_selection")
        if name not in _HOMES:
            raise AttributeError(f"module 'foldwise' has no attribute {name!r}")
        return getattr(import_module(f"foldwise.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
