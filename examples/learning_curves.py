"""Naive Bayes levels off sooner, and logistic regression ends lower (Ng and Jordan, 2001).

Give it CSV files whose last column is the class. Without any, it uses the Wisconsin breast cancer
table that comes with scikit-learn.
"""

import argparse
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import posteriori as po


def curves(table: pl.DataFrame, repeats: int) -> pl.DataFrame:
    """As in the paper: complete rows, variances shared by the classes, and almost no penalty."""
    is_numeric = all(dtype.is_numeric() for dtype in table.dtypes[:-1])
    table = table.fill_null(0) if is_numeric else table.drop_nulls()
    models = {
        "naive Bayes": po.LDA(shrinkage=1) if is_numeric else po.NaiveBayes(),
        "logistic regression": make_pipeline(
            StandardScaler(), LogisticRegression(C=1e4, max_iter=5000)
        ),
    }
    sizes = [n for n in (10, 20, 40, 100, 200, 500) if n < len(table)]
    return po.learning_curve(models, table, table.columns[-1], sizes, repeats)


def plot(results: dict[str, pl.DataFrame], path: Path) -> None:
    figure = Figure((4.5 * len(results), 3.4), layout="constrained")
    for ax, (title, lines) in zip(
        figure.subplots(1, len(results), squeeze=False)[0], results.items(), strict=True
    ):
        po.plot.learning_curve(lines, ax).set_title(title)
    figure.savefig(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", type=Path)
    parser.add_argument("--repeats", type=int, default=60)
    parser.add_argument("--output", "-o", type=Path, default=Path("learning-curves.png"))
    asked = parser.parse_args()
    tables = {path.stem: po.scan(path).collect() for path in asked.tables}
    if not tables:
        X, y = load_breast_cancer(return_X_y=True)
        tables = {"breast cancer": pl.DataFrame(X).with_columns(diagnosis=y)}
    results = {name: curves(table, asked.repeats) for name, table in tables.items()}
    for name, lines in results.items():
        print(
            name,
            lines.pivot("rows", index="model", values="error").with_columns(
                pl.col(pl.Float64).round(3)
            ),
        )
    plot(results, asked.output)
