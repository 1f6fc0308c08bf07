"""Copying, fitting and asking one estimator. This defines the right answer, which engines give sooner."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any, TypeAlias
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats, Ints
from foldwise.core.folds import Layout
from foldwise.core.predictions import Predictions
from foldwise.models.estimators.behaviour import labels_by_probability, scores_pairs
from foldwise.models.estimators.input_forms import check_columns, readable
from foldwise.models.estimators.metadata_routing import (
    needs_routing,
    route_metadata,
    splits_by_group,
    weight_key,
    weighted_parts,
)
from foldwise.models.estimators.settings import apply_settings, settings_of, unfitted_copy
from foldwise.models.estimators.structure import arguments_of, final_step, is_plain_pipeline, parts, steps
from foldwise.models.estimators.thread_pools import threads_for

NEVER_SEEN = np.finfo(np.float64).min  # the decision value of a class that the training rows lack
PREDICTING = ("predict", "predict_proba", "decision_function")

RoleValues: TypeAlias = Mapping[str, NDArray[Any]]  # "groups", "time" or "coords", with an entry per row


def derived_seed(seed: int, key: str) -> int:
    """The seed for a `random_state`. Candidates and splits share it, so luck doesn't tell them apart."""
    return crc32(f"{seed}:{key}".encode()) >> 1


def build(template: Any, params: Mapping[str, Any], seed: int | None, *, path: str = "") -> Any:
    """An unfitted copy with `params` set and every part seeded; `path` is its place in a pipeline."""
    estimator = unfitted_copy(template)
    if params:
        apply_settings(estimator, {key: unfitted_copy(value) for key, value in params.items()})
    if seed is None:
        return estimator
    seeds = {}
    for key, value in settings_of(estimator).items():
        if value is None and key.rpartition("__")[2] == "random_state":
            seeds[key] = derived_seed(seed, path + key)
        elif hasattr(value, "get_n_splits") and getattr(value, "random_state", 0) is None:
            value.random_state = derived_seed(seed, path + key)  # an inner splitter has no set_params
    if seeds:
        estimator.set_params(**seeds)
    return estimator


def fit(
    estimator: Any,
    X: Any,
    y: Any,
    weights: Floats | None = None,
    roles: RoleValues | None = None,
    *,
    past_calibrators: bool = True,
    **arguments: Any,
) -> Any:
    """Fit an estimator in place. Weights and `arguments` are for its last step, and roles for parts that ask.

    `past_calibrators` is as in `weight_key`.
    """
    *transformers, (_, final) = steps(estimator, is_plain_pipeline)
    for _, transformer in transformers:
        X = fit_transform(transformer, X, y, roles or {})
    X = readable(final, X)
    check_columns(final, X)
    last = final_step(final)[1]
    asked = {role: values for role, values in (roles or {}).items() if role in arguments_of(last, "fit")}
    if weights is not None and weighted_parts(final):
        asked["sample_weight"] = weights.copy()  # elapid's Maxent multiplies them in place
    with threads_for(last, X):
        _call_fit(final, "fit", X, y, asked | arguments, roles or {}, past_calibrators=past_calibrators)
    return estimator


def fit_transform(transformer: Any, X: Any, y: Any, roles: RoleValues) -> Any:
    if hasattr(transformer, "fit_transform"):
        return _call_fit(transformer, "fit_transform", X, y, {}, roles)
    return _call_fit(transformer, "fit", X, y, {}, roles).transform(X)


def _call_fit(
    step: Any,
    method: str,
    X: Any,
    y: Any,
    asked: RoleValues,
    roles: RoleValues,
    *,
    past_calibrators: bool = True,
) -> Any:
    """Call a step's fitting method. `asked` is for its last step, and inner splitters get the groups."""
    from sklearn import config_context

    by_group = "groups" in roles and any(map(splits_by_group, parts(step)))
    given = {**asked, "groups": roles["groups"]} if by_group else asked
    weighted = "sample_weight" in given
    for_weights = weight_key(step, past_calibrators=past_calibrators) if weighted else None
    routed = bool(given) and ((weighted and for_weights is None) or needs_routing(step, groups=by_group))
    with config_context(enable_metadata_routing=routed) if given else nullcontext():
        if routed:
            keys = {name: name for name in route_metadata(step, list(given))}
        else:
            path = final_step(step)[0] if given else ""
            keys = {name: str(for_weights) if name == "sample_weight" else path + name for name in given}
        return getattr(step, method)(X, y, **{key: given[name] for name, key in keys.items()})


def predict(
    fitted: Any,
    X: Any,
    classes: NDArray[Any] | None,
    roles: RoleValues | None = None,
    *,
    proba: bool = True,
    decision: bool = False,
) -> Predictions:
    """One line of predictions for the rows, with probabilities in the estimator's own precision.

    Decision values are given if asked for, and in place of probabilities that the estimator lacks.
    """
    from sklearn import config_context

    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    *transformers, (_, final) = steps(fitted, is_plain_pipeline)
    for _, transformer in transformers:
        X = transformer.transform(X)
    X = readable(final, X)

    def ask(method: str) -> NDArray[Any]:
        last = final_step(final)[1]
        with threads_for(last, X):
            if not roles:
                return np.asarray(getattr(final, method)(X))
            given = {role: roles[role] for role in roles if role in arguments_of(last, method)}
            with config_context(enable_metadata_routing=False):  # so a pipeline hands them to its last step
                return np.asarray(getattr(final, method)(X, **given))

    if classes is None:
        return as_lines([_one_per_row(ask("predict"), n_rows).astype(np.float64, copy=False)])
    seen = positions(final.classes_ if hasattr(final, "classes_") else np.sort(classes), classes)
    shares = values = None
    by_probability = labels_by_probability(final)
    if (proba or by_probability) and hasattr(final, "predict_proba"):
        shares = aligned(ask("predict_proba"), seen, len(classes))
        if by_probability:
            return as_lines([shares.argmax(axis=1)], [shares] if proba else None)
    if (decision or (proba and shares is None)) and hasattr(final, "decision_function"):
        pairs = len(seen) > 2 and scores_pairs(final)
        values = None if pairs else aligned_decision(ask("decision_function"), seen, len(classes))
    labels = positions(_one_per_row(ask("predict"), n_rows), classes)
    return as_lines([labels], None if shares is None else [shares], None if values is None else [values])


def as_lines(
    predicted: list[Any], proba: list[Any] | None = None, decision: list[Any] | None = None
) -> Predictions:
    """Several candidates' predictions for the same rows, as one split that lists them in order."""
    return Predictions(
        layout=Layout.of([np.arange(len(predicted[0]))]),
        predicted=np.array(predicted),
        proba=None if proba is None else np.array(proba),
        decision=None if decision is None else np.array(decision),
    )


def stacked(lines: Sequence[Predictions]) -> Predictions:
    """What `predict` gave for several candidates on the same rows, as one."""
    return as_lines(**{name: [line.arrays[name][0] for line in lines] for name in lines[0].arrays})


def positions(labels: Any, classes: NDArray[Any]) -> Ints:
    """Where each label is among the classes."""
    labels = np.asarray(labels)
    order = np.argsort(classes)
    places: Ints = order[np.searchsorted(classes[order], labels).clip(max=len(classes) - 1)]
    strange = classes[places] != labels
    if strange.any():
        raise ValueError(f"it gave {labels[strange].tolist()[0]!r}, which is not one of the classes")
    return places


def aligned(values: NDArray[Any], seen: Ints, n_classes: int) -> Floats:
    """Spread the probabilities of the classes that a fit saw over the columns for all classes."""
    if values.ndim == 1:  # pyGAM gives only the second class's
        values = np.column_stack([1 - values, values])
    spread = np.zeros(
        (len(values), n_classes), dtype=np.float32 if values.dtype == np.float32 else np.float64
    )
    # Boosting on one class gives two columns, the second of them empty.
    spread[:, seen] = values[:, :1] if len(seen) == 1 else values
    return spread


def aligned_decision(values: NDArray[Any], seen: Ints, n_classes: int) -> Floats | None:
    """Decision values with a column for each class, even of two; None if they are not for classes."""
    values = values.reshape(len(values), -1)
    if values.shape[1] == 1:
        values = np.hstack([-values, values])
    if values.shape[1] != len(seen):
        return None
    spread = np.full((len(values), n_classes), NEVER_SEEN)
    spread[:, seen] = values
    return spread


def reason_of(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}".removesuffix(": ")


def _one_per_row(values: NDArray[Any], n_rows: int) -> NDArray[Any]:
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"it gave predictions of shape {values.shape} for {n_rows:,} rows")
    return values.reshape(n_rows)
