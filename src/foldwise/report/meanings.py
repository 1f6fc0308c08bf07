"""What each metric means, for a reader who has not met it."""

from foldwise.findings.wording import title
from foldwise.report.phrases import sentence
from foldwise.report.target_words import target_words
from foldwise.results.result import Result

_MEANINGS = {
    "error": "the share of rows given the wrong class",
    "accuracy": "the share of rows given the right class",
    "balanced_accuracy": "the share of each class that is recognised, averaged over the classes",
    "precision": "the share of predictions of a class that are right",
    "recall": "the share of a class's rows that are found",
    "specificity": "the share of rows outside a class that are recognised as such",
    "f1": "a balance of precision and recall, from 0 to 1",
    "mcc": "the correlation of predicted and observed classes; 0 is chance",
    "kappa": "agreement with the observed classes beyond chance; 0 is chance",
    "tss": "recall plus specificity, minus 1; 0 is chance",
    "auc": "the chance that a row of a class is ranked above one outside it; 0.5 is guessing",
    "boyce": "how steadily presences grow commoner as the suitability rises; 0 is chance, and 1 is perfect",
    "omission": "the share of presences below the suitability that leaves out that share of the "
    "training ones",
    "average_precision": "the precision, averaged over all levels of recall",
    "brier": "the mean squared error of the predicted probabilities; 0 is perfect",
    "log_loss": "how surprised the model is by what was observed; 0 is perfect",
    "mse": "the mean squared error",
    "rmse": "the typical size of an error, in the target's units, with large errors counting for more",
    "mae": "the average size of an error, in the target's units",
    "mbe": "the average of observed minus predicted",
    "r2": "the share of the target's variance that is explained; 1 is perfect",
    "poisson_deviance": "the error of predicted counts, allowing for larger counts varying more",
}


def measure(result: Result) -> str:
    """The metric, and which way is good."""
    good = result["better"].replace("zero", "nearer zero")
    return f"{title(result['metric'])} ({good} is better)"


def meaning(result: Result) -> str:
    """What the selecting metric is, for a reader who has not met it."""
    known = {**_MEANINGS, **target_words(result).meanings}.get(result["metric"].partition(":")[0])
    return sentence(f"{measure(result)}: {known}" if known else measure(result))
