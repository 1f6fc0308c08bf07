"""Drop-in replacements for scikit-learn's searches and validation functions: change the import, and no more.

Whatever foldwise's engines can't speed up is handed to scikit-learn. Its conventions rule here, and only
here: losses are negated, and the first of tied candidates wins.
"""

from foldwise.model_selection.search import GridSearchCV, RandomizedSearchCV
from foldwise.model_selection.validation import (
    cross_val_predict,
    cross_val_score,
    cross_validate,
    validation_curve,
)

__all__ = [
    "GridSearchCV",
    "RandomizedSearchCV",
    "cross_val_predict",
    "cross_val_score",
    "cross_validate",
    "validation_curve",
]
