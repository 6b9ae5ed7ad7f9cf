"""What the page on a frozen model concludes from an `Evaluation`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from posteriori.analysis.drift import NOTABLE, SCORE, UNKNOWN, WITHIN_CHANCE, drift_of_sample
from posteriori.data.results import Columns
from posteriori.errors import listing, shorten
from posteriori.validation.calibration import Band, Calibration, percent
from posteriori.validation.evaluation import Evaluation, rows_text


@dataclass(frozen=True)
class Findings:
    result: Evaluation

    @property
    def calibration(self) -> Calibration | None:
        return self.result.calibration if self.result.risks.are_probabilities else None

    @cached_property
    def segments_are_off(self) -> list[bool]:
        """Whether each one's rate of events belies the expected rate, by the test for bands."""
        result, table = self.result, self.result.segment_columns
        assert table is not None
        if not result.risks.are_probabilities:
            return [False] * len(table["rows"])
        lines = zip(table["rows"], table["expected"], table["observed"], strict=True)
        bands = [Band(result.event, 0, 1, size, mean, rate, size) for size, mean, rate in lines]
        share = float(result.class_sizes[result.event_index] / result.size)
        judged = Calibration({result.event: bands}, {result.event: []}, {result.event: share})
        return list(map(judged.is_off, bands))

    @cached_property
    def drift(self) -> Columns | None:
        fitted, sample = self.result.subject.fitted, self.result.subject.sample
        return None if fitted is None or sample is None else drift_of_sample(fitted, sample)

    @property
    def why_no_drift(self) -> str:
        if (fitted := self.result.subject.fitted) is None:
            return "Drift is not known, as only posteriori's models record their training data."
        if fitted.predict_only:
            return (
                "Drift is not known, as the model was saved for prediction only. Evaluate the "
                "model that it was saved from."
            )
        return "Drift is not known, as a copy of an evaluation keeps no sample of the rows."

    def verdict(self) -> Iterator[str]:
        yield self._scope()
        yield self._ranking()
        if self.calibration:
            expected, observed = self.result.risks.expected.sum(), self.result.risks.events.sum()
            yield (
                f"It expects {percent(expected / self.result.size)} of the rows to be events, and "
                f"{percent(observed / self.result.size)} are. {self.calibration.finding}"
            )
        else:
            yield "It gives no probabilities, so its calibration cannot be judged."
        yield self._decisions()
        if self.result.segment_columns is not None:
            yield self._segments(self.result.segment_columns)
        if self.drift is not None:
            yield _drift(self.drift)

    def _scope(self) -> str:
        result = self.result
        events = rows_text(result.class_sizes[result.event_index])
        rows = f"{rows_text(result.size)}, with {events} of the event {shorten(result.event)}"
        if result.splits is not None:
            return (
                f"New fits of the model were judged on {rows}, each by a fit that had not seen it."
            )
        return (
            f"The model is judged as it stands on {rows}. If it has learned any of them, the "
            "figures flatter it."
        )

    def _ranking(self) -> str:
        result = self.result
        if np.isnan(result.gini):
            if np.count_nonzero(result.class_sizes) < 2:
                return "All the rows are of one class, so its ranking cannot be judged."
            return "It gives no scores, so its ranking cannot be judged."
        low, high = result.intervals["gini"]
        ks = f", and its KS is {result.ks:.3f}" * (not np.isnan(result.ks))
        doubt = " That is not clearly better than guessing." * (low <= 0)
        return (
            f"Its Gini is {result.gini:.3f} (95% confidence interval {low:.3f} to {high:.3f}){ks}."
            f"{doubt}"
        )

    def _decisions(self) -> str:
        result = self.result
        flagged = result.confusion[:, result.event_index].sum() / result.size
        found = f", and so finds {result.sensitivity:.1%} of the events"
        text = (
            f"By its own rule it predicts the event for {flagged:.1%} of the rows"
            f"{found * (not np.isnan(result.sensitivity))}."
        )
        fixed = (result.class_sizes @ result.cost_matrix).min() / result.size
        if result.costs is None:
            figures = f"It is right on {result.accuracy:.1%} of the rows, against {1 - fixed:.1%}"
        else:
            figures = f"Its mean cost is {result.cost:.3f}, against {fixed:.3f}"
        return f"{text} {figures} for the best fixed answer."

    def _segments(self, table: Columns) -> str:
        names, sentences = table["segment"], []
        if len(ranked := np.flatnonzero(~np.isnan(table["gini"]))) > 1:
            i = ranked[table["gini_high"][ranked].argmin()]
            is_clear = table["gini_high"][i] < self.result.intervals["gini"].low
            sentences.append(
                f"The Gini is most clearly below that of all rows in {shorten(names[i])}, at "
                f"{table['gini'][i]:.3f}."
                if is_clear
                else "In no segment is the Gini clearly below that of all rows."
            )
        if off := names[self.segments_are_off].tolist():
            sentences.append(f"The rate of events is not the expected one in {listing(off, 4)}.")
        elif self.calibration:
            sentences.append("No segment's rate of events is clearly far from the expected one.")
        return " ".join(
            [
                f"Segments: {len(names)}, by {self.result.subject.by or 'the given values'}.",
                *sentences,
            ]
        )


def _drift(table: Columns) -> str:
    lines = [*zip(table["feature"], table["psi"], table["change"], strict=True)]
    moved = [name for name, psi, change in lines if psi >= NOTABLE and change != WITHIN_CHANCE]
    score = "".join(
        f"The PSI of the score is {psi:.3f}. "
        for name, psi, change in lines
        if name == SCORE and change != UNKNOWN
    )
    if columns := [name for name in moved if name != SCORE]:
        return f"{score}These columns have moved since training: {listing(columns, 4)}."
    if any(change == UNKNOWN for name, _, change in lines if name != SCORE):
        return f"{score}The drift of some columns is not known."
    return f"{score}No column has clearly moved by a PSI of {NOTABLE} or more."
