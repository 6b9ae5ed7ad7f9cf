"""What speaks for each row's decision, strongest first, in the user's wording."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from posteriori.arrays import Array
from posteriori.data.inputs import library_of
from posteriori.data.reason_texts import Wording, first_with_same_text, in_millionths
from posteriori.data.results import DataFrame, like_input
from posteriori.inference.answers import source_to_predict
from posteriori.inference.cell_texts import features_and_values
from posteriori.inference.explanations import CHUNK_CELLS, itemised, require_two_classes
from posteriori.inference.predictor import Chunk, Output, Predictor
from posteriori.inference.reasons import NO_COLUMN, Reasons
from posteriori.inference.wording import GivenWording, read_wording
from posteriori.sources.source import Layout

MOST_REASONS = 1000


@dataclass(frozen=True)
class TopReasons(Output):
    """Each is its column's text in the wording, or else such as `income = 12 (+0.83)`."""

    chunk_cells = CHUNK_CELLS

    top: int
    wording: Wording = field(default_factory=dict)

    def layout(self, predictor: Predictor) -> Layout:
        require_two_classes(predictor)
        return Layout(np.dtype(object), "reason_", range(1, self.top + 1))

    def write(self, chunk: Chunk, out: Array) -> None:
        likelihood = chunk.predictor.likelihood
        pair, lines = itemised(chunk, likelihood.reason_amounts)
        classes, class_of_row = np.unique(pair.predicted, return_inverse=True)
        formats = np.array([likelihood.amount_format(k) for k in classes.tolist()])[class_of_row]
        lines = self._strongest(lines, np.array([form.step // 2 for form in formats]))

        texts = np.array(list(map(self.wording.get, lines.columns.tolist())), object)
        is_plain = ~np.isin(lines.columns, list(self.wording))
        plain = lines.take(is_plain)
        features, values = features_and_values(chunk, plain, as_learned=True)
        texts[is_plain] = [
            f"{feature}{'' if value is None else f' = {value}'} ({form.write(amount)})"
            for feature, value, form, amount in zip(
                features, values, formats[plain.rows], plain.values.tolist(), strict=True
            )
        ]
        out[lines.rows, lines.ranks] = texts

    def _strongest(self, lines: Reasons, least_amounts: Array) -> Reasons:
        """In order, with their amounts in millionths. In a tie, the earlier column leads."""
        is_prior = (lines.columns == NO_COLUMN) & (lines.words == "")
        lines = self._joined_by_text(lines.take(~is_prior)).added_up()
        lines = replace(lines, values=in_millionths(lines.values))
        lines = lines.take(lines.values >= least_amounts[lines.rows])
        lines = lines.take(np.lexsort((lines.columns, -lines.values, lines.rows)))
        return lines.take(lines.ranks < self.top)

    def _joined_by_text(self, lines: Reasons) -> Reasons:
        """With one column for all those that share a text, and for all their words."""
        firsts = first_with_same_text(self.wording)
        has_text = np.isin(lines.columns, list(firsts))
        columns = lines.columns.copy()
        places = np.searchsorted(list(firsts), columns[has_text])
        columns[has_text] = np.array(list(firsts.values()), int)[places]
        return replace(lines, columns=columns, words=np.where(has_text, "", lines.words))


def top_reasons(
    predictor: Predictor, X: Any, top: int, wording: GivenWording, n_jobs: int | None
) -> DataFrame:
    """A table with a row for each of those of `X`, and with its index if that is from pandas."""
    output = TopReasons(top, read_wording(wording, predictor.schema, top))
    names, source = output.layout(predictor).columns, source_to_predict(predictor, X)
    task = partial(_of_table, predictor, output, source.threads(n_jobs))
    texts = np.concatenate(source.add_up(lambda: task, None, None))
    table = like_input(dict(zip(names, texts.T, strict=True)), X)
    return table.set_axis(X.index) if library_of(X) == "pandas" else table


def _of_table(
    predictor: Predictor, output: Output, n_jobs: int | None, X: Any, *unused: Any
) -> list[Array]:
    return predictor.answer([output], X, n_jobs)
