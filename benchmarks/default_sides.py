"""One side of default_models.py, run in that side's own environment: `default_sides.py SIDE FOLDER`.

For each NAME.train.parquet in the folder it prints the loss on NAME.fresh.parquet and the CPU seconds to fit.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl


def text_columns(table):
    return [name for name in table.columns[:-1] if table[name].dtype == pl.String]


def foldwise(train, classes):
    import foldwise as fw

    task = "classification" if classes else "regression"
    dataset = fw.Dataset(train, target="y", task=task, categorical=text_columns(train))
    selection = fw.evaluate(dataset, n_jobs=1).select()
    model = selection.fit()
    if not classes:
        return selection.name, model.predict
    return selection.name, lambda rows: model.predict_proba(rows)[:, np.argsort(model.classes)]


def catboost(train, classes):
    from catboost import CatBoostClassifier, CatBoostRegressor

    def frame(rows):
        return rows.drop("y").with_columns(pl.col(pl.String).fill_null("missing")).to_pandas()

    model = (CatBoostClassifier if classes else CatBoostRegressor)(
        thread_count=1, verbose=False, allow_writing_files=False, cat_features=text_columns(train)
    ).fit(frame(train), train["y"].to_numpy())
    if not classes:
        return "", lambda rows: model.predict(frame(rows))
    return "", lambda rows: model.predict_proba(frame(rows))[:, np.argsort(model.classes_)]


def autogluon(train, classes):
    """The medium preset. It is told the loss that it will be judged by, or the nearest that it has."""
    from autogluon.tabular import TabularPredictor

    predictor = TabularPredictor(
        "y",
        problem_type=("binary" if len(classes) == 2 else "multiclass") if classes else "regression",
        eval_metric="log_loss" if classes else "rmse",
        path=tempfile.mkdtemp(dir=sys.argv[2]),
        verbosity=0,
    ).fit(train.to_pandas(), presets="medium", num_cpus=1, num_gpus=0)
    if not classes:
        return "", lambda rows: predictor.predict(rows.to_pandas()).to_numpy()
    return "", lambda rows: predictor.predict_proba(rows.to_pandas())[classes].to_numpy()


def main(side, folder):
    fit = {"foldwise": foldwise, "catboost": catboost, "autogluon": autogluon}[side]
    rng = np.random.default_rng(0)
    warm = pl.DataFrame(rng.normal(size=(60, 3)), schema=["v1", "v2", "y"]).with_columns(v3=pl.lit("a"))
    fit(warm.select("v1", "v2", "v3", "y"), [])  # so that no side is charged for its imports
    for path in sorted(folder.glob("*.train.parquet")):
        name = path.name.removesuffix(".train.parquet")
        train, fresh = pl.read_parquet(path), pl.read_parquet(folder / f"{name}.fresh.parquet")
        classes = sorted(train["y"].unique()) if train["y"].dtype == pl.String else []
        began = time.process_time()
        chosen, predict = fit(train, classes)
        seconds, observed = time.process_time() - began, fresh["y"].to_numpy()
        if classes:
            squares = np.square(predict(fresh) - (observed[:, None] == np.array(classes))).sum(axis=1)
        else:
            squares = np.square(predict(fresh) - observed)
        print(
            json.dumps({"name": name, "squares": float(squares.mean()), "seconds": seconds, "chosen": chosen})
        )
        sys.stdout.flush()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
