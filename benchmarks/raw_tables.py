"""Our models, CatBoost and LightGBM on a folder of raw Parquet tables with the target `class`.

A table is split 70 to 30, stratified, and up to 100,000 training and 50,000 test rows are kept.
All run at their defaults, and the peers are told which columns are categories. It needs the
packages catboost and lightgbm.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from timing import best_time, print_header, print_line, versions

import posteriori as po

OURS: dict[str, Callable[[], Any]] = {
    "BoostedBayes": po.BoostedBayes,
    "AutoBayes": po.AutoBayes,
    "For SQL": lambda: po.AutoBayes(exportable="sql"),
}


class Measures(NamedTuple):
    log_loss: float
    fit_seconds: float
    predict_seconds: float
    record_seconds: float  # for one row: a dict for our models, and a frame for the peers
    megabytes: float  # of our models' files


def measure(model: Any, X: pd.DataFrame, y: Any, train: Any, test: Any) -> Measures:
    learned, tested, is_ours = X.iloc[train], X.iloc[test], hasattr(model, "explain")
    start = time.perf_counter()
    model.fit(learned, y[train])
    fit_seconds = time.perf_counter() - start
    record = tested.iloc[0].to_dict() if is_ours else tested.iloc[:1]
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "model")).touch()
        if is_ours:
            model.save(file)
        megabytes = file.stat().st_size / 1e6
    return Measures(
        log_loss(y[test], model.predict_proba(tested)),
        fit_seconds,
        best_time(lambda: model.predict_proba(tested), 0.1),
        best_time(lambda: model.predict_proba(record), 0.1),
        megabytes,
    )


def measure_all(table: pd.DataFrame) -> dict[str, Measures]:
    X, y = table.drop(columns="class"), np.unique(table["class"], return_inverse=True)[1]
    train, test = train_test_split(np.arange(len(y)), test_size=0.3, random_state=0, stratify=y)
    rows = y, train[:100_000], test[:50_000]
    categories = X.select_dtypes(exclude=["number", "bool"]).columns.tolist()
    as_strings = X.assign(**{c: X[c].astype(object).fillna("").map(str) for c in categories})
    as_codes = X.astype(dict.fromkeys(categories, "category")).set_axis(range(X.shape[1]), axis=1)
    catboost = CatBoostClassifier(cat_features=categories, verbose=0, allow_writing_files=False)
    return {
        **{name: measure(make(), X, *rows) for name, make in OURS.items()},
        "LightGBM": measure(LGBMClassifier(verbose=-1), as_codes, *rows),
        "CatBoost": measure(catboost, as_strings, *rows),
    }


def print_totals(results: list[dict[str, Measures]]) -> None:
    """Times are totals over the tables. Fitting and one record are set against LightGBM."""
    by_model = {name: Measures(*np.transpose([r[name] for r in results])) for name in results[0]}
    catboost, lightgbm = by_model["CatBoost"], by_model["LightGBM"]
    losses = "Log-loss over CatBoost's", "Worst table", "Tables won"
    times = "Fit over LightGBM", "Predict over CatBoost", "One record over LightGBM"
    print_header("Model", *losses, *times, "Median file (MB)")
    for name, ours in by_model.items():
        ratios = np.divide(ours.log_loss, catboost.log_loss)
        print_line(
            [
                name,
                f"{np.exp(np.log(ratios).mean()):.3f}",
                f"{ratios.max():.3f}",
                np.sum(ratios < 1),
                f"{np.sum(ours.fit_seconds) / np.sum(lightgbm.fit_seconds):.1f}",
                f"{np.sum(ours.predict_seconds) / np.sum(catboost.predict_seconds):.2f}",
                f"{np.sum(ours.record_seconds) / np.sum(lightgbm.record_seconds):.2f}",
                f"{np.median(ours.megabytes):.1f}" if name in OURS else "",
            ]
        )


def main(folder: Path) -> None:
    warnings.simplefilter("ignore", po.DataWarning)
    paths, results = sorted(folder.glob("*.parquet")), []
    measure_all(pd.read_parquet(paths[0]).sample(3500, replace=True, random_state=0))  # compiles
    print(f"{versions()}\n\nLog-loss / seconds to fit")
    print_header("Table", "Rows", *OURS, "LightGBM", "CatBoost")
    for path in paths:
        table = pd.read_parquet(path)
        results.append(measure_all(table))
        cells = (f"{one.log_loss:.3f} / {one.fit_seconds:.1f}" for one in results[-1].values())
        print_line([path.stem, f"{len(table):,}", *cells])
    print_totals(results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    main(parser.parse_args().folder)
