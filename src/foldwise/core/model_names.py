"""The registry of built-in models. It is here so that `foldwise --help` can list them without NumPy."""

# Each is a module of `foldwise.models.builtin` that defines `BUILT_IN`.
BUILT_IN_NAMES = [
    "baseline",
    "linear",
    "ridge",
    "lasso",
    "logistic",
    "poisson",
    "negbin",
    "pls",
    "gam",
    "kernel",
    "knn",
    "forest",
    "extratrees",
    "boosting",
    "lightgbm",
    "kriging",
    "localkriging",
    "logkriging",
    "maxent",
    "persistence",
    "climatology",
    "autoregression",
]
