"""How much sooner foldwise gives the same scores as scikit-learn, at one thread.

    python benchmarks/speed.py [--only TEXT] [--scale SHARE]

Every contender gets the same arrays and folds, and is timed up to the score of each candidate on one
metric, with no final refit. Folds are of equal size, so a pooled score is also the mean over folds.
It exits with 1 if any contender's scores differ from GridSearchCV's by more than the row allows.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from cvmatrix import CVMatrix
from harness import best_time, print_table
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import Lasso, LassoCV, LogisticRegression, LogisticRegressionCV, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import foldwise as fw
from foldwise import model_selection

Pairs = list[tuple[np.ndarray, np.ndarray]]
MOST_LOO_FITS = 2_000  # GridSearchCV is timed on this many fits of leave-one-out, and scaled up


@dataclass(frozen=True)
class Expert:
    """What someone who knows the field would run instead. It returns scores, if they are comparable."""

    name: str
    run: Callable[[np.ndarray, np.ndarray, Pairs, Any], np.ndarray | None]


@dataclass(frozen=True)
class Job:
    name: str
    shape: tuple[int, int]
    estimator: Any
    setting: str
    values: Any
    experts: list[Expert] = field(default_factory=list)
    leave_one_out: bool = False
    tied: bool = False
    tolerance: float = 1e-8  # in accuracy, or as a share of the squared error

    @property
    def classifies(self) -> bool:
        return hasattr(self.estimator, "predict_proba")


def make_rows(job: Job, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Correlated columns with their own means and units, and a noisy linear signal."""
    rng, p = np.random.default_rng(0), job.shape[1]
    X = rng.normal(size=(n_rows, p))
    X[:, 1:] += 0.5 * X[:, :-1]
    signal = X @ rng.normal(size=p) * 2 / np.sqrt(p)
    X = np.clip(X.round(), -2, 2) if job.tied else X * rng.uniform(0.5, 5, p) + rng.normal(0, 5, p)
    if job.classifies:
        return X, (signal + rng.logistic(size=n_rows) > 0).astype(int)
    return X, signal + rng.normal(size=n_rows)


def neighbours_recipe(X: np.ndarray, y: np.ndarray, pairs: Pairs, ks: Any) -> np.ndarray:
    """scikit-learn's precomputed graph, kept in memory by a plain loop, which beats its disk cache."""
    scores = []
    for train, held in pairs:
        scaler, search = StandardScaler(), KNeighborsTransformer(n_neighbors=max(ks), mode="distance")
        graph = search.fit_transform(scaler.fit_transform(X[train]))
        asked = search.transform(scaler.transform(X[held]))
        models = (KNeighborsClassifier(k, metric="precomputed").fit(graph, y[train]) for k in ks)
        scores.append([np.mean(model.predict(asked) == y[held]) for model in models])
    return np.mean(scores, axis=0)


def cvmatrix_and_solves(X: np.ndarray, y: np.ndarray, pairs: Pairs, alphas: Any) -> np.ndarray:
    """Each fold's scaled moments from cvmatrix, one eigendecomposition, and one product to predict."""
    moments = CVMatrix(center_X=True, center_Y=True, scale_X=True, scale_Y=False, ddof=0, copy=False)
    moments.fit(X, y)
    errors = []
    for _, held in pairs:
        (gram, cross), (mean, scale, level, _) = moments.training_XTX_XTY(held)
        values, vectors = np.linalg.eigh(gram)
        slopes = vectors @ (vectors.T @ cross / (values[:, None] + alphas)) / scale.T
        misses = X[held] @ slopes
        misses += level - mean @ slopes
        misses -= y[held, None]
        errors.append(np.einsum("ij,ij->j", misses, misses) / len(held))
    return -np.mean(errors, axis=0)


# scikit-learn's own paths can't scale inside each fold, so their scores are not quite the same job's.
def ridge_cv(X: np.ndarray, y: np.ndarray, pairs: Pairs, alphas: Any) -> None:
    RidgeCV(alphas).fit(StandardScaler().fit_transform(X), y)  # its closed form for leave-one-out


def lasso_cv(X: np.ndarray, y: np.ndarray, pairs: Pairs, alphas: Any) -> None:
    LassoCV(alphas=alphas, cv=pairs, precompute=True, copy_X=False).fit(StandardScaler().fit_transform(X), y)


def logistic_cv(X: np.ndarray, y: np.ndarray, pairs: Pairs, Cs: Any) -> None:
    options = {"l1_ratios": (0,), "scoring": "accuracy", "refit": False, "use_legacy_attributes": False}
    LogisticRegressionCV(Cs=Cs, cv=pairs, **options).fit(StandardScaler().fit_transform(X), y)


def jobs() -> list[Job]:
    knn = partial(Job, estimator=KNeighborsClassifier(), setting="n_neighbors", values=list(range(1, 51)))
    lasso = partial(Job, shape=(20_000, 100), setting="alpha", values=np.logspace(-3, 0, 30))
    logistic = partial(Job, shape=(50_000, 30), setting="C", values=np.logspace(-3, 3, 20))
    each_row = partial(Job, shape=(1_000, 10), setting="C", values=[1.0], leave_one_out=True)
    newton = LogisticRegression(solver="newton-cholesky", tol=1e-9)
    recipe = Expert("KNeighborsTransformer", neighbours_recipe)
    return [
        knn("KNN, 50 K", (210, 2)),
        knn("KNN, 50 K", (10_000, 6), experts=[recipe]),
        knn("KNN, 50 K, leave-one-out", (400, 5), leave_one_out=True),
        knn("KNN, 50 K, tied integers", (700, 9), tied=True),
        Job(
            "Ridge, 30 penalties",
            (100_000, 50),
            Ridge(),
            "alpha",
            np.logspace(-2, 5, 30),
            experts=[Expert("RidgeCV", ridge_cv), Expert("cvmatrix", cvmatrix_and_solves)],
        ),
        lasso(
            "Lasso, 30 penalties",
            estimator=Lasso(tol=1e-8),
            experts=[Expert("LassoCV", lasso_cv)],
            tolerance=1e-6,
        ),
        lasso("Lasso, default settings", estimator=Lasso(), tolerance=1e-3),
        logistic(
            "Logistic, 20 C",
            estimator=newton,
            experts=[Expert("LogisticRegressionCV", logistic_cv)],
        ),
        logistic("Logistic, default settings", estimator=LogisticRegression(), tolerance=5e-3),
        each_row("Logistic, leave-one-out", estimator=newton),
        each_row(
            "Logistic, leave-one-out, default settings",
            estimator=LogisticRegression(),
            tolerance=5e-3,
        ),
        Job(
            "Boosting, 7 sizes",
            (1_000, 5),
            GradientBoostingRegressor(random_state=0),
            "n_estimators",
            [25, 50, 75, 100, 150, 200, 250],
        ),
        Job(
            "No engine (LDA), 5 settings",
            (5_000, 20),
            LinearDiscriminantAnalysis(solver="lsqr"),
            "shrinkage",
            [0.0, 0.01, 0.1, 0.3, 0.9],
        ),
    ]


def ratio(slow: float, fast: float) -> str:
    times = slow / fast
    return f"{times:,.0f}x" if times >= 20 else f"{times:.2f}x"


def measure(job: Job, scale: float, unequal: list[str]) -> Iterator[list[str]]:
    n_rows = max(100, round(job.shape[0] * scale / 10) * 10, 10 * job.shape[1])
    X, y = make_rows(job, n_rows)
    pairs = list((LeaveOneOut() if job.leave_one_out else KFold(10, shuffle=True, random_state=0)).split(X))
    folds = fw.Folds.from_pairs(pairs, n_rows, scheme="loo" if job.leave_one_out else "kfold")
    pipeline = Pipeline([("scale", StandardScaler()), ("model", job.estimator)])
    grid = {f"model__{job.setting}": job.values}
    scoring, metric = ("accuracy", "accuracy") if job.classifies else ("neg_mean_squared_error", "mse")
    timed = partial(best_time, budget=2 * scale)

    def search(kind: type, cv: Any) -> dict[str, Any]:
        return kind(pipeline, grid, scoring=scoring, cv=cv, refit=False).fit(X, y).cv_results_

    def evaluate() -> Any:
        data = fw.Dataset.from_arrays(X, y)
        return fw.evaluate(data, {"m": fw.Model(pipeline, grid=grid)}, cv=folds).select(metric=metric)

    most = max(10, int(MOST_LOO_FITS * min(1, scale)) // len(job.values))
    n_timed = min(len(pairs), most) if job.leave_one_out else len(pairs)
    slow, truth = timed(lambda: search(GridSearchCV, pairs[:n_timed]))
    slow *= len(pairs) / n_timed
    drop_in, results = timed(lambda: search(model_selection.GridSearchCV, folds))
    direct, selection = timed(evaluate)

    def agree(who: str, found: Any, expected: Any) -> str:
        gap = np.max(np.abs(np.subtract(found, expected)) / (1 if job.classifies else np.abs(expected)))
        if not gap <= job.tolerance:
            unequal.append(f"{job.name}: {who} is off by {gap:.1e}")
        return f"{gap:.0e}"

    candidates = selection.to_dict()["candidates"]
    scores = [each["score"] * (1 if job.classifies else -1) for each in candidates]
    on_timed = np.mean([results[f"split{split}_test_score"] for split in range(n_timed)], axis=0)
    gaps = [
        agree("the drop-in", on_timed, truth["mean_test_score"]),
        agree("evaluate", scores, (truth if n_timed == len(pairs) else results)["mean_test_score"]),
    ]
    engines = ", ".join(sorted({each["engine"] for each in candidates}))

    def line(name: str, seconds: float, gap: str) -> list[str]:
        work = f"{job.name}, {n_rows:,} x {job.shape[1]}"
        ratios = [ratio(seconds, ours) for ours in (drop_in, direct)]
        return [work, engines, name, f"{seconds:.3g} s", *ratios, gap]

    scaled = f" (scaled from {n_timed} of {len(pairs):,} splits)" if n_timed < len(pairs) else ""
    yield line("GridSearchCV" + scaled, slow, max(gaps, key=float))
    for expert in job.experts:
        seconds, theirs = timed(partial(expert.run, X, y, pairs, job.values))
        gap = (
            "scales outside the folds"
            if theirs is None
            else agree(expert.name, theirs, truth["mean_test_score"])
        )
        yield line(expert.name, seconds, gap)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", help="run the rows whose name holds this text")
    parser.add_argument("--scale", type=float, default=1.0, help="use this share of the rows, as a check")
    options = parser.parse_args()
    chosen = [job for job in jobs() if options.only.casefold() in job.name.casefold()]
    if not chosen:
        parser.error(f"no row's name holds {options.only!r}")
    if options.scale != 1:
        print("These tables are not full size, so the ratios are not those of the docs.\n")
    header = ["Work", "Engine", "Against", "Its time", "Drop-in", "`evaluate`", "Scores differ by"]
    unequal: list[str] = []
    with threadpool_limits(1):
        print_table(header, (line for job in chosen for line in measure(job, options.scale, unequal)))
    if unequal:
        sys.exit("\n".join(unequal))


if __name__ == "__main__":
    main()
