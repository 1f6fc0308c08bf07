"""All that a stored recipe may name. Nothing here opens a file or a connection, or runs code given to it."""

import re
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from foldwise.core.errors import InputError
from foldwise.models import estimators

# Of these modules, every estimator. A search is left out, since its grid could set anything.
_ESTIMATOR_MODULES = (
    "calibration", "cluster", "compose", "cross_decomposition", "decomposition", "discriminant_analysis",
    "dummy", "ensemble", "feature_selection", "gaussian_process", "impute", "isotonic",
    "kernel_approximation", "kernel_ridge", "linear_model", "multiclass", "naive_bayes", "neighbors",
    "neural_network", "pipeline", "preprocessing", "svm", "tree",
)  # fmt: skip
_CLASSES = {
    "lightgbm": "LGBMClassifier LGBMRegressor",
    "xgboost": "XGBClassifier XGBRegressor XGBRFClassifier XGBRFRegressor",
    "sklearn.compose": "make_column_selector",
    "sklearn.gaussian_process.kernels": """ConstantKernel DotProduct Exponentiation ExpSineSquared Matern
        PairwiseKernel Product RationalQuadratic RBF Sum WhiteKernel""",
    "sklearn.model_selection": """GroupKFold GroupShuffleSplit KFold LeaveOneGroupOut LeaveOneOut
        LeavePGroupsOut LeavePOut RepeatedKFold RepeatedStratifiedKFold ShuffleSplit StratifiedGroupKFold
        StratifiedKFold StratifiedShuffleSplit TimeSeriesSplit""",
}
_FUNCTIONS = {
    "numpy": """absolute arccos arccosh arcsin arcsinh arctan arctanh asarray cbrt ceil clip cos cosh deg2rad
        degrees exp exp2 expm1 fabs floor gradient diff isfinite isnan log log10 log1p log2 max mean median
        min nan_to_num nanmean nanmedian negative rad2deg radians reciprocal rint round sign sin sinh sqrt
        square sum tan tanh trunc""",
    "scipy.special": "exp10 expit logit",
    "sklearn.feature_selection": """chi2 f_classif f_regression mutual_info_classif mutual_info_regression
        r_regression""",
    "sklearn.metrics.pairwise": """additive_chi2_kernel chi2_kernel cosine_similarity laplacian_kernel
        linear_kernel polynomial_kernel rbf_kernel sigmoid_kernel""",
}
TYPES: dict[str, type] = {
    kind.__name__: kind
    for kind in (
        np.float64, np.float32, np.int64, np.int32, np.number, np.floating, np.integer, np.object_,
        object, str, float, int, bool,
    )
}  # fmt: skip

# These libraries take any keyword, and some keywords name files, hosts or devices' plugins.
_SETTINGS = {
    "lightgbm": """alpha application bagging_fraction bagging_freq bagging_seed bin_construct_sample_cnt
        boost_from_average boosting boosting_type cat_column cat_feature cat_l2 cat_smooth categorical_column
        categorical_feature cegb_penalty_feature_coupled cegb_penalty_feature_lazy cegb_penalty_split
        cegb_tradeoff class_weight colsample_bynode colsample_bytree data_random_seed data_sample_strategy
        deterministic drop_rate drop_seed enable_bundle eta extra_seed extra_trees fair_c feature_contri
        feature_fraction feature_fraction_bynode feature_fraction_seed feature_pre_filter force_col_wise
        force_row_wise importance_type interaction_constraints is_unbalance lambda_l1 lambda_l2 learning_rate
        linear_lambda linear_tree loss max_bin max_bin_by_feature max_cat_threshold max_cat_to_onehot
        max_delta_step max_depth max_drop max_leaves metric min_child_samples min_child_weight min_data
        min_data_in_bin min_data_in_leaf min_data_per_group min_gain_to_split min_split_gain
        min_sum_hessian_in_leaf monotone_constraints monotone_constraints_method monotone_penalty n_estimators
        n_jobs neg_bagging_fraction nthread num_boost_round num_class num_grad_quant_bins num_iterations
        num_leaves num_threads num_trees objective other_rate path_smooth poisson_max_delta_step
        pos_bagging_fraction quant_train_renew_leaf random_seed random_state reg_alpha reg_lambda reg_sqrt
        scale_pos_weight seed sigmoid skip_drop stochastic_rounding subsample subsample_for_bin subsample_freq
        top_rate tweedie_variance_power uniform_drop use_missing use_quantized_grad verbose verbosity
        xgboost_dart_mode zero_as_missing""",
    "xgboost": """alpha base_score booster colsample_bylevel colsample_bynode colsample_bytree
        enable_categorical eta eval_metric feature_selector feature_types feature_weights gamma grow_policy
        huber_slope importance_type interaction_constraints lambda learning_rate max_bin max_cat_threshold
        max_cat_to_onehot max_delta_step max_depth max_leaves min_child_weight min_split_loss missing
        monotone_constraints multi_strategy n_estimators n_jobs normalize_type nthread num_class
        num_parallel_tree objective one_drop quantile_alpha random_state rate_drop reg_alpha reg_lambda
        sample_type sampling_method scale_pos_weight seed skip_drop subsample top_k tree_method
        tweedie_variance_power use_label_encoder validate_parameters verbosity""",
}


def class_named(path: str) -> type[Any] | None:
    from sklearn.base import BaseEstimator

    module, _, name = path.rpartition(".")
    if name in _CLASSES.get(module, "").split():
        try:
            return getattr(import_module(module), name)  # type: ignore[no-any-return]
        except (ImportError, OSError) as error:
            raise InputError(
                f"The stored model is a {name}, and {module} can't load ({error}); "
                f"run `pip install {module}`, which also needs the system's OpenMP library."
            ) from error
    if module in (f"sklearn.{submodule}" for submodule in _ESTIMATOR_MODULES):
        kind = getattr(import_module(module), name, None)
        if isinstance(kind, type) and issubclass(kind, BaseEstimator):
            return kind
    return None


def function_named(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name) if name in _FUNCTIONS.get(module, "").split() else None


def path_of(value: Any) -> str | None:
    """The public name of a listed class or function. A subclass or a namesake has none."""
    name = getattr(value, "__name__", None)
    if isinstance(value, type):
        listed = [module for module, names in _CLASSES.items() if name in names.split()]
        own = [module for module in listed if value.__module__.startswith(module)]
        path = f"{own[0] if own else estimators.module_of(value)}.{name}"
        return path if class_named(path) is value else None
    paths = (f"{module}.{name}" for module, names in _FUNCTIONS.items() if name in names.split())
    return next((path for path in paths if function_named(path) is value), None)


def restores(owner: Any, name: str, value: Any) -> bool:
    """Whether a study gives this setting back to an estimator, or to its class."""
    library = estimators.library_of(owner)
    if library not in _SETTINGS:
        return name != "memory" or value is None  # a cache folder is read with pickle
    if name not in _settings_of(library):
        return False
    # LightGBM joins its settings into one line, where a space in a value would start another setting.
    return library != "lightgbm" or name == "class_weight" or _is_words(value)


@cache
def _settings_of(library: str) -> frozenset[str]:
    return frozenset(_SETTINGS[library].split())


def _is_words(value: Any) -> bool:
    if isinstance(value, list | tuple | np.ndarray):
        return all(map(_is_words, value))
    if isinstance(value, str):
        return re.fullmatch(r"[\w,.:@\[\]-]*", value) is not None
    return value is None or isinstance(value, int | float | np.number | np.bool_)
