"""All that foldwise knows about estimator classes. Only the engines also name classes: those that they take.

Classes are recognised by module and name, so that asking about one never imports its library.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from functools import lru_cache
from inspect import Parameter, signature
from numbers import Real
from typing import Any

from foldwise.core.framing import Form
from foldwise.models.private_names import has_callbacks, output_attributes, states_requests
from foldwise.models.release import reads_polars

ROLES = ("groups", "time", "coords")
FAMILIES = ("baseline", "linear", "neighbours", "other", "ensemble")  # the simplest first

_FAMILY_OF_MODULE = {
    "sklearn.dummy": "baseline",
    "sklearn.linear_model": "linear",
    "sklearn.discriminant_analysis": "linear",
    "sklearn.naive_bayes": "linear",
    "sklearn.neighbors": "neighbours",
    "sklearn.ensemble": "ensemble",
    "imblearn.ensemble": "ensemble",
    "lightgbm.sklearn": "ensemble",
    "xgboost.sklearn": "ensemble",
}
_OWN_LINEAR = (
    "LargeRidge", "LargeLasso", "LargePoisson", "LargeLogistic", "PLSRegressor", "PLSClassifier",
    "TruncatedLeastSquares",
)  # fmt: skip
_FORESTS = ("RandomForestClassifier", "RandomForestRegressor", "ExtraTreesClassifier", "ExtraTreesRegressor")
_HISTOGRAM_BOOSTING = ("HistGradientBoostingClassifier", "HistGradientBoostingRegressor")
_COMMITTEES = ("VotingClassifier", "VotingRegressor", "StackingClassifier", "StackingRegressor")
# Meta-estimators that give their one inner estimator the table's columns as they are.
_WRAPPERS = (
    "BaseSearchCV", "TransformedTargetRegressor", "CalibratedClassifierCV", "BaseThresholdClassifier",
    "OneVsRestClassifier", "OneVsOneClassifier", "OutputCodeClassifier",
)  # fmt: skip
_GAM_TERM_SETTINGS = ("lam", "n_splines", "spline_order", "constraints", "penalties", "basis")
_LIGHTGBM_CATEGORIES = {"categorical_feature", "cat_feature", "categorical_column", "cat_column"}
_METHOD_SETTINGS = ("solver", "selection", "strategy")
_RANDOM_METHODS = ("sag", "saga", "liblinear", "random", "stratified", "uniform")


# Recognising classes


def module_of(estimator: Any) -> str:
    """The public module of an estimator or its class, as in "sklearn.ensemble"."""
    return ".".join(_class_of(estimator).__module__.split(".")[:2])


def library_of(estimator: Any) -> str:
    return _class_of(estimator).__module__.partition(".")[0]


def is_sklearn(estimator: Any, *names: str) -> bool:
    """Whether an estimator or class is exactly one of scikit-learn's with these names."""
    return _class_of(estimator).__name__ in names and library_of(estimator) == "sklearn"


def _is_own(estimator: Any, *names: str) -> bool:
    return _class_of(estimator).__name__ in names and library_of(estimator) == "foldwise"


def _extends(estimator: Any, *names: str) -> bool:
    return not _lineage(estimator.__class__)[0].isdisjoint(names)


def _comes_from(estimator: Any, *libraries: str) -> bool:
    """Whether its class, or any that it extends, is of one of the libraries."""
    return not _lineage(estimator.__class__)[1].isdisjoint(libraries)


@lru_cache(maxsize=256)
def _lineage(kind: Any) -> tuple[frozenset[str], frozenset[str]]:
    """The names of scikit-learn's classes among a class and its bases, and the libraries of them all."""
    names = frozenset(each.__name__ for each in kind.__mro__ if library_of(each) == "sklearn")
    return names, frozenset(map(library_of, kind.__mro__))


def _class_of(estimator: Any) -> type[Any]:
    return estimator if isinstance(estimator, type) else type(estimator)


# Looking inside


def is_pipeline(estimator: Any) -> bool:
    """Subclasses count, such as imbalanced-learn's. Another estimator's `steps` is just a setting."""
    return hasattr(estimator, "steps") and _extends(estimator, "Pipeline") and bool(estimator.steps)


def is_plain_pipeline(estimator: Any) -> bool:
    """Whether it is sure to do no more than chain its steps, which can then be fitted one by one."""
    if not is_sklearn(estimator, "Pipeline") or estimator.transform_input is not None or not estimator.steps:
        return False
    names = {name for name, _ in estimator.steps if "__" not in name and name not in vars(estimator)}
    transformers = [step for _, step in estimator.steps[:-1] if not _is_off(step)]
    return (
        len(names) == len(estimator.steps)
        and all(hasattr(step, "transform") for step in transformers)
        and not has_callbacks(estimator)
        and not any(map(states_requests, parts(estimator)))
    )


def steps(estimator: Any, opens: Callable[[Any], bool] = is_pipeline) -> list[tuple[str, Any]]:
    """The steps that rows pass through, each with what its parameters' keys start with.

    Nested pipelines are opened where `opens` says so, and transformers that are switched off are left out.
    """
    if not opens(estimator):
        return [("", estimator)]
    *earlier, last = [
        (f"{name}__{path}", step) for name, outer in estimator.steps for path, step in steps(outer, opens)
    ]
    return [*(pair for pair in earlier if not _is_off(pair[1])), last]


def final_step(estimator: Any) -> tuple[str, Any]:
    return steps(estimator)[-1]


def parts(estimator: Any) -> Iterator[Any]:
    """The estimator and all those that its settings hold, at any depth."""
    yield estimator
    for name in arguments_of(estimator, "__init__"):
        value = getattr(estimator, "__dict__", {}).get(name)
        named = value if isinstance(value, list | tuple) else [(name, value)]
        for held in (pair[1] for pair in named if isinstance(pair, tuple) and len(pair) > 1):
            if hasattr(held, "fit") and not isinstance(held, type):
                yield from parts(held)


def _members(estimator: Any) -> list[tuple[str, Any]]:
    """The estimators to which a wrapper or a committee hands its rows, with what their keys start with."""
    if _extends(estimator, *_COMMITTEES):
        return [(f"{name}__", member) for name, member in estimator.estimators if not _is_off(member)]
    name = "regressor" if hasattr(estimator, "regressor") else "estimator"
    inner = getattr(estimator, name) if _extends(estimator, *_WRAPPERS) else None
    return [] if inner is None else [(f"{name}__", inner)]


def _is_off(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step in ("passthrough", "drop"))


def _resamples(step: Any) -> bool:
    return hasattr(step, "fit_resample")


def holds_more_than_settings(estimator: Any) -> bool:
    """Whether a copy would keep anything besides its parameters and `set_output`."""
    from sklearn.base import clone

    fresh = type(estimator)(**settings_of(estimator, deep=False))
    return bool(vars(clone(estimator)).keys() - vars(fresh).keys() - output_attributes().keys())


# Copying and setting


def settings_of(estimator: Any, *, deep: bool = True) -> dict[str, Any]:
    """`get_params`, which an estimator need not have."""
    return dict(estimator.get_params(deep=deep)) if hasattr(estimator, "get_params") else {}


def unfitted_copy(value: Any) -> Any:
    """`clone` for an estimator or any setting. That would empty the terms of pyGAM's models."""
    from sklearn.base import clone

    if isinstance(value, list | tuple) and type(value) in (list, tuple):
        return type(value)(map(unfitted_copy, value))
    if _comes_from(value, "pygam"):
        return deepcopy(value)
    copied = clone(value, safe=False)
    if any(_comes_from(part, "pygam") for part in parts(value)):
        vars(copied).update(
            {key: unfitted_copy(each) for key, each in settings_of(value, deep=False).items()}
        )
    return copied


def cannot_be_reset(estimator: Any) -> bool:
    """A fitted GAM keeps its knots and coefficients, which were learned from every row."""
    return any(_comes_from(part, "pygam") and hasattr(part, "coef_") for part in parts(estimator))


def takes_unlisted(step: Any, name: str) -> bool:
    """Whether it has a setting that `get_params` doesn't list."""
    return is_booster(step) or (_comes_from(step, "pygam") and name in _GAM_TERM_SETTINGS)


def apply_settings(estimator: Any, settings: Mapping[str, Any]) -> None:
    estimator.set_params(**settings)
    path, last = final_step(estimator)
    if _comes_from(last, "pygam"):  # it ignores settings for terms that it has yet to make
        last.set_params(
            force=True,
            **{name: settings[path + name] for name in _GAM_TERM_SETTINGS if path + name in settings},
        )


def limit_threads(estimator: Any, share: int) -> None:
    """For a fit inside a worker: no workers of its own, and no more than `share` threads."""
    for part in parts(estimator):
        if settings_of(part, deep=False).get("n_jobs"):
            part.set_params(n_jobs=1)
        elif is_booster(part):  # to them None means every core
            part.set_params(n_jobs=share)


def usual_setting(final: Any, name: str, value: Any) -> tuple[str, Any]:
    """A setting in scikit-learn's words, where None is "no limit"."""
    if is_booster(final):
        name = {
            "gamma": "min_split_gain",
            "num_leaves": "max_leaf_nodes",
            "max_leaves": "max_leaf_nodes",
        }.get(name, name)
        if value is None:
            return name, "the library's default"
        if name in ("max_depth", "max_leaf_nodes") and isinstance(value, Real) and float(value) <= 0:
            return name, None
    return name, None if name == "k" and isinstance(value, str) and value == "all" else value


# What kind of model it is


def family_of(estimator: Any) -> str:
    last = final_step(estimator)[1]
    if any(_is_own(part, "Splines") for part in parts(estimator)):
        return "other"
    if _is_own(last, "BalancedForest"):
        return "ensemble"
    return (
        "linear"
        if is_sklearn(last, "LinearSVC", "LinearSVR") or _is_own(last, *_OWN_LINEAR)
        else _FAMILY_OF_MODULE.get(module_of(last), "other")
    )


def estimator_type(estimator: Any) -> str | None:
    """Whether it is a "classifier" or a "regressor", if it says."""
    last = final_step(estimator)[1]
    return last.__sklearn_tags__().estimator_type if hasattr(last, "__sklearn_tags__") else None


def is_constant(estimator: Any) -> bool:
    """Whether it reads no predictors."""
    return is_sklearn(estimator, "DummyClassifier", "DummyRegressor")


def is_least_squares(estimator: Any) -> bool:
    return is_sklearn(estimator, "LinearRegression") or _is_own(estimator, "TruncatedLeastSquares")


def is_forest(estimator: Any) -> bool:
    return is_sklearn(estimator, *_FORESTS)


def is_lightgbm(estimator: Any) -> bool:
    return library_of(estimator) == "lightgbm"


def is_boosting(estimator: Any) -> bool:
    return is_sklearn(
        estimator, "GradientBoostingClassifier", "GradientBoostingRegressor", *_HISTOGRAM_BOOSTING
    )


def counts_neighbours(step: Any) -> bool:
    """Whether it predicts from its `n_neighbors` nearest training rows."""
    return _extends(step, "KNeighborsClassifier", "KNeighborsRegressor")


def is_scaler(step: Any) -> bool:
    return is_sklearn(step, "StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")


def is_random(estimator: Any) -> bool:
    """Whether a seed for its unseeded parts can change its fit."""
    return any(map(_draws, [estimator, *settings_of(estimator).values()]))


def _draws(part: Any) -> bool:
    if getattr(part, "random_state", 0) is not None:
        return False
    # Linear models and baselines have a seed that they seldom use.
    methods = [getattr(part, name) for name in _METHOD_SETTINGS if hasattr(part, name)]
    if methods and (
        module_of(part) in ("sklearn.linear_model", "sklearn.dummy") or _is_own(part, *_OWN_LINEAR)
    ):
        return any(method in _RANDOM_METHODS for method in methods)
    return True


def has_equation(estimator: Any) -> bool:
    last = final_step(estimator)[1]
    linear = module_of(last) == "sklearn.linear_model" or _is_own(last, *_OWN_LINEAR)
    return linear and family_of(estimator) == "linear"


def link_of(estimator: Any) -> str | None:
    """A generalised linear model's link; None where the linear part is itself the prediction or decision."""
    last = final_step(estimator)[1]
    if is_sklearn(last, "TweedieRegressor"):
        return "log" if last.link == "log" or (last.link == "auto" and last.power > 0) else None
    if is_sklearn(last, "PoissonRegressor", "GammaRegressor") or _is_own(last, "LargePoisson"):
        return "log"
    if _is_own(last, "LargeLogistic", "PLSClassifier"):
        return "logit"
    return "logit" if is_sklearn(last, "LogisticRegression", "LogisticRegressionCV") else None


def stops_short(final: Any, tolerance: float) -> bool:
    """Whether it is an iterative linear model that may end further from its optimum than this."""
    iterative = is_sklearn(final, "LogisticRegression", "PoissonRegressor", "Lasso", "ElasticNet")
    return iterative and not (isinstance(final.tol, float) and final.tol <= tolerance)


def ranks_by_probability(final: Any) -> bool:
    """Whether its decision values, if it has any, are in the same order as its probabilities."""
    if not hasattr(final, "decision_function"):
        return hasattr(final, "predict_proba")
    return is_sklearn(final, "LogisticRegression")


def own_scoring(final: Any) -> str | None:
    """What its `score` method is, if that is known: "accuracy", "r2" or "poisson d2"."""
    from sklearn.base import ClassifierMixin, RegressorMixin

    if is_sklearn(final, "KNeighborsClassifier"):  # it has a method of its own only so as to allow X=None
        return "accuracy"
    if is_sklearn(final, "PoissonRegressor"):
        return "poisson d2"
    return {ClassifierMixin.score: "accuracy", RegressorMixin.score: "r2"}.get(
        getattr(type(final), "score", None)
    )


def labels_by_probability(final: Any) -> bool:
    """For some, `predict` would only find their probabilities again, and elapid's Maxent gives no labels."""
    repeats = is_forest(final) or _is_own(final, "KernelClassifier", "BalancedForest", "MaxEnt")
    return (
        repeats
        or (is_lightgbm(final) and not callable(final.objective))
        or _comes_from(_innermost(final), "elapid")
    )


def scores_pairs(final: Any) -> bool:
    """Whether its decision values are for pairs of classes, which three classes have three of."""
    return any(getattr(part, "decision_function_shape", None) == "ovo" for part in parts(final))


def numbers_classes(estimator: Any) -> bool:
    """Whether it takes classes only as 0, 1 and so on."""
    return _comes_from(_innermost(estimator), "xgboost", "pygam", "elapid")


def _innermost(estimator: Any) -> Any:
    last = final_step(estimator)[1]
    members = [] if _extends(last, *_COMMITTEES) else _members(last)
    return _innermost(members[0][1]) if members else last


# The form in which it takes a table


def input_form(estimator: Any, kind: str, *, categorical: bool) -> Form:
    """How to give it a table that came as this kind of frame, with or without categories."""
    readers = [reader for _, reader in _readers(estimator)]
    if kind == "array":
        return "array"
    if categorical and all(_comes_from(each, "pygam") for each in readers):
        return "numbers"
    if kind == "polars":  # as files are too. These libraries can't read all of such a frame, or any.
        if not categorical and not any(map(_needs_names, parts(estimator))):
            return "array"
        if categorical and all(is_booster(each) and not _needs_names(each) for each in readers):
            return "codes"
        if any(
            _comes_from(each, "elapid") or _resamples(each) or (categorical and is_booster(each))
            for each in readers
        ):
            return "pandas"
        by_type = categorical and any(_extends(each, *_HISTOGRAM_BOOSTING) for each in readers)
        if (by_type or any(_extends(each, "ColumnTransformer") for each in readers)) and not reads_polars():
            return "pandas"
    if categorical and any(map(_reads_category_type, readers)):
        return "categories"
    return "frame" if categorical or any(map(_may_read_names, parts(estimator))) else "array"


def category_settings(estimator: Any, form: Form, ordered: Mapping[int, bool], width: int) -> dict[str, Any]:
    """The settings that tell LightGBM and XGBoost which of the columns are categories.

    `ordered` has the position of each, and whether it is ordered: LightGBM takes those as numbers.
    """
    settings: dict[str, Any] = {}
    unordered = tuple(at for at in ordered if not ordered[at])
    for path, reader in _readers(estimator):
        if _comes_from(reader, "xgboost"):
            settings[f"{path}enable_categorical"] = True
            if form == "codes" and reader.feature_types is None:
                settings[f"{path}feature_types"] = tuple("c" if at in ordered else "q" for at in range(width))
        elif (
            _comes_from(reader, "lightgbm")
            and form == "codes"
            and unordered
            and not _LIGHTGBM_CATEGORIES & settings_of(reader).keys()
        ):
            settings[f"{path}categorical_column"] = unordered  # it warns of the main spelling
    return settings


def check_columns(final: Any, X: Any) -> None:
    """LightGBM would abort the interpreter."""
    if _comes_from(final, "lightgbm") and library_of(X) == "polars":
        text = [
            name for name, dtype in X.schema.items() if not (dtype.is_numeric() or str(dtype) == "Boolean")
        ]
        if text:
            raise ValueError(f"LightGBM can't read the column {text[0]!r}; encode it in an earlier step")


def _readers(estimator: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """The parts that are given the table's own columns, with what their keys start with."""
    for own, step in steps(estimator):
        members = _members(step)
        for name, member in members:
            yield from _readers(member, path + own + name)
        if not members:
            yield path + own, step
        if not _resamples(step):
            return


def is_booster(part: Any) -> bool:
    return _comes_from(part, "lightgbm", "xgboost")


def _reads_category_type(part: Any) -> bool:
    return is_booster(part) or _comes_from(part, "elapid") or _extends(part, *_HISTOGRAM_BOOSTING)


def _may_read_names(part: Any) -> bool:
    if is_sklearn(part, "ColumnTransformer", "FunctionTransformer", *_HISTOGRAM_BOOSTING):
        return True  # boosting's constraints and categories may be given by name
    return library_of(part) != "sklearn" and not is_pipeline(part)


def _needs_names(part: Any) -> bool:
    """`_may_read_names`, less the parts of other libraries that are known not to."""
    if _comes_from(part, "xgboost"):
        return isinstance(part.monotone_constraints, dict) or isinstance(part.interaction_constraints, list)
    if library_of(part) == "imblearn":
        return type(part).__name__ in ("SMOTENC", "FunctionSampler")
    return _may_read_names(part) and library_of(part) not in ("lightgbm", "pygam", "elapid")


# What it reads besides the table


def arguments_of(estimator: Any, method: str) -> Mapping[str, Parameter]:
    return _arguments(getattr(type(estimator), method, None))


@lru_cache(maxsize=256)
def _arguments(function: Any) -> Mapping[str, Parameter]:
    return signature(function).parameters if callable(function) else {}


def roles_asked(estimator: Any, methods: Sequence[str]) -> dict[str, bool]:
    """The roles that the final step's methods have parameters for, and whether each is required."""
    asked: dict[str, bool] = {}
    for method in methods:
        for role, argument in arguments_of(final_step(estimator)[1], method).items():
            if role in ROLES:
                asked[role] = asked.get(role, False) or argument.default is Parameter.empty
    return asked


def changes_rows(estimator: Any) -> bool:
    """Whether its last step is fitted to other rows than it was given, which have no weights or roles."""
    return any(_resamples(step) for _, step in steps(estimator)[:-1])


def splits_by_group(part: Any) -> bool:
    """Whether this part's own `cv` needs groups."""
    splitter: Any = getattr(part, "cv", None)
    return hasattr(splitter, "get_metadata_routing") and bool(
        splitter.get_metadata_routing().consumes("split", ["groups"])
    )


def weighted_parts(estimator: Any) -> list[Any]:
    """The parts that weights are for: the last step, or all that it combines. Empty unless all take them."""
    last = final_step(estimator)[1]
    if changes_rows(estimator):
        return []
    inner = [member for _, member in _members(last)]
    if _extends(last, "RFE"):
        inner = [last.estimator]
    elif _extends(last, "StackingClassifier", "StackingRegressor") and last.final_estimator is not None:
        inner.append(last.final_estimator)
    found = [weighted_parts(each) for each in inner]
    nested = [part for each in found for part in each] if all(found) else []
    return [last, *nested] if nested or _own_weight_key(last) else []


def weight_key(estimator: Any) -> str | None:
    """The argument of `fit` that takes weights to those parts without metadata routing, if there is one."""
    path, last = final_step(estimator)
    key, members = _own_weight_key(last), [member for _, member in _members(last)]
    if key is None and _extends(last, "BaseSearchCV", "TransformedTargetRegressor"):
        key = weight_key(members[0])
    elif key is None and _extends(last, *_COMMITTEES):
        every = [*members, getattr(last, "final_estimator", None)]
        direct = all(each is None or weight_key(each) == "sample_weight" for each in every)
        key = "sample_weight" if direct else None
    return key and path + key


def _own_weight_key(step: Any) -> str | None:
    default = _extends(step, "TransformedTargetRegressor") and step.regressor is None
    if default or "sample_weight" in arguments_of(step, "fit"):
        return "sample_weight"
    return "weights" if _comes_from(step, "pygam") else None


def route_metadata(estimator: Any, names: Sequence[str]) -> set[str]:
    """Have the right parts request these arguments of `fit`, and return those that any does.

    The user's own requests stand. Call it with metadata routing switched on.
    """
    from sklearn.utils.metadata_routing import get_routing_for_object

    weighted, last = weighted_parts(estimator), final_step(estimator)[1]
    for part in parts(estimator):
        is_weighted = any(part is each for each in weighted)
        if "sample_weight" in names and hasattr(part, "cv"):
            _weigh_scoring(part, is_weighted)
        for method in () if states_requests(part) else ("fit", "score"):
            own = [name for name in names if name in arguments_of(part, method)]
            if own and hasattr(part, f"set_{method}_request"):
                wanted = {name: is_weighted if name == "sample_weight" else part is last for name in own}
                getattr(part, f"set_{method}_request")(**wanted)
    routing = get_routing_for_object(estimator)
    return set(routing.consumes("fit", names)) | (
        {"groups"} & set(names) if any(map(splits_by_group, parts(estimator))) else set()
    )


def _weigh_scoring(search: Any, weighted: bool) -> None:
    from sklearn.metrics import get_scorer

    scoring: Any = getattr(search, "scoring", None)
    if scoring is None and _extends(search, "RFECV"):  # the others then use their estimator's `score`
        scoring = "accuracy" if estimator_type(search) == "classifier" else "r2"
    scorer = get_scorer(scoring) if isinstance(scoring, str) else scoring
    if hasattr(scorer, "set_score_request") and not states_requests(scorer):
        search.scoring = deepcopy(scorer).set_score_request(sample_weight=weighted)


def needs_routing(estimator: Any, *, weights: bool, groups: bool) -> bool:
    """Whether only metadata routing can take weights or groups to the parts that they are for."""
    every = list(parts(estimator))
    if len(every) > 1 and any(map(states_requests, every)):
        return True
    by_group = [part for part in every if groups and splits_by_group(part)]
    if any(
        part is not final_step(estimator)[1] or not _extends(part, "BaseSearchCV", "RFECV")
        for part in by_group
    ):
        return True
    return weights and weight_key(estimator) is None
