"""Raw text against `CountVectorizer` and `MultinomialNB`, and the cost of a daily update."""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from timing import Job, report

import posteriori as po

N_MESSAGES = 220_000


def generated(n_messages: int, seed: int = 0) -> tuple[list[str], Any]:
    """About 15 words each, by Zipf's law, so that the vocabulary keeps growing."""
    random = np.random.default_rng(seed)
    y = random.integers(2, size=n_messages)
    ranks = np.split(
        random.zipf(1.3, 15 * n_messages),
        np.sort(random.integers(15 * n_messages, size=n_messages - 1)),
    )
    return [
        " ".join(f"w{rank + k:x}" for rank in own.tolist())
        for own, k in zip(ranks, y.tolist(), strict=True)
    ], y


def repeated(path: Path) -> tuple[list[str], Any]:
    table = pl.read_csv(path).sample(N_MESSAGES, with_replacement=True, seed=0)
    return table.drop("label").to_series().to_list(), table["label"].to_numpy()


def jobs(name: str, messages: list[str], y: Any) -> list[Job]:
    ours, peer = po.MultinomialNB(), make_pipeline(CountVectorizer(), MultinomialNB())

    def gap(*_: Any) -> float:
        """The default tokenisers differ, so the answers are compared on the peer's tokens."""
        tokens = list(map(peer[0].build_analyzer(), messages))
        same = po.MultinomialNB(presence=False).fit(tokens, y)
        return float(
            abs(same.predict_proba(tokens[:5000]) - peer.predict_proba(messages[:5000])).max()
        )

    return [
        Job(
            f"Fit on {len(messages):,} {name}",
            lambda: ours.fit(messages, y),
            lambda: peer.fit(messages, y),
            gap,
            3,
        ),
        Job(
            "predict_proba",
            lambda: ours.predict_proba(messages),
            lambda: peer.predict_proba(messages),
            gap,
        ),
    ]


def updates() -> None:
    print(
        "\n| Messages learned | Words | Mean of 100 updates of 100 messages (ms) | Next "
        "prediction (ms) |"
    )
    print("|--:|--:|--:|--:|")
    new, labels = generated(10_000, seed=1)
    for n_messages in (10_000, 1_000_000):
        model = po.MultinomialNB().fit(*generated(n_messages))
        n_words, start = len(model.vocabulary_[0]), time.perf_counter()
        for i in range(0, len(new), 100):
            model.partial_fit(new[i : i + 100], labels[i : i + 100])
        middle = time.perf_counter()
        model.predict(new[:1])
        times = f"{(middle - start) * 10:.1f} | {(time.perf_counter() - middle) * 1e3:.0f}"
        print(f"| {n_messages:,} | {n_words:,} | {times} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="a CSV of `label` and one text column")
    corpus = parser.parse_args().corpus
    real = jobs(f"messages drawn from {corpus.stem}", *repeated(corpus)) if corpus else []
    passed = report([*real, *jobs("generated messages", *generated(N_MESSAGES))])
    updates()
    sys.exit(not passed)
