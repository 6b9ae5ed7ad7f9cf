"""The few sentences at the top of the report."""

from collections.abc import Iterator

import numpy as np

from posteriori.analysis.comparison import evaluate
from posteriori.errors import counted, listing
from posteriori.estimators.base import fitted_of
from posteriori.reporting.chance import HeldOut
from posteriori.reporting.study import Study


def verdict(study: Study, concerns: list[str]) -> Iterator[str]:
    held_out, result = study.held_out, study.result
    if study.came_fitted:
        yield (
            "The model came already fitted, to "
            f"{counted(fitted_of(study.model).summary.n_rows, 'row')}. As it stands it is right on "
            f"{evaluate(study.model, study.X, study.y).accuracy:.1%} of the "
            f"{counted(len(study.batch), 'row')} here, which flatters it if it has learned them. "
            "All held-out figures are those of new fits to these rows, with its options and "
            "columns."
        )
    yield _accuracy(study.name, held_out)
    if not held_out.beats_guessing:
        yield (
            "By accuracy, log-loss and ranking alike, it is not clearly better than guessing. What "
            "it has learned may be noise."
        )
    yield from _neglected_classes(held_out)
    if result.costs is not None:
        yield (
            f"Its mean cost is {result.cost:.3f}, against "
            f"{(held_out.shares @ result.costs).min():.3f} for the best fixed answer."
        )
    yield _probabilities(held_out)
    if names := [name for name, nats in study.telling.items() if nats > 0.01 * held_out.entropy]:
        yield f"Taken one at a time, what tells most is {listing(names[:3])}."
    yield (
        f"Checks to look into: {'; '.join(concerns)}." if concerns else "No check raised a concern."
    )


def _accuracy(name: str, held_out: HeldOut) -> str:
    result, (low, high) = held_out.result, held_out.accuracy_interval
    majority = result.classes.tolist()[held_out.shares.argmax()]
    return (
        f"On {counted(len(held_out), 'row')} that it had not seen, {name} is right "
        f"{result.accuracy:.1%} of the time (95% confidence interval {low:.1%} to {high:.1%}). "
        f"Always answering {majority!r} is right {held_out.shares.max():.1%} of the time."
    )


def _neglected_classes(held_out: HeldOut) -> Iterator[str]:
    confusion, labels = held_out.result.confusion, held_out.result.classes.tolist()
    if (k := held_out.rare_class) is not None:
        found, size, flagged = confusion[k, k], confusion[k].sum(), confusion[:, k].sum()
        answers = (
            f"and gives that answer for {counted(flagged, 'row')} in all (precision "
            f"{found / flagged:.0%})"
            if flagged
            else "and never gives that answer"
        )
        yield (
            f"Accuracy says little about a rare class. Of the {counted(size, 'row')} of "
            f"{labels[k]!r} it finds {found:,} (recall {found / size:.0%}), {answers}."
        )
    never_found = np.flatnonzero((confusion.diagonal() == 0) & confusion.any(axis=1)).tolist()
    if missed := [labels[other] for other in never_found if other != k]:
        yield f"It finds no row of the class {listing(missed)}."


def _probabilities(held_out: HeldOut) -> str:
    loss, entropy, gains = held_out.result.log_loss, held_out.entropy, held_out.log_loss_gains
    losses = f"a log-loss of {loss:.3f} against {entropy:.3f}"
    if held_out.is_clearly_positive(gains):
        return (
            f"Its probabilities remove {1 - loss / entropy:.0%} of the uncertainty about the "
            f"label: {losses}."
        )
    if loss > entropy:
        return f"Its probabilities are no better than the class frequencies alone: {losses}."
    return (
        f"Its probabilities beat the class frequencies, with {losses}, but not by enough to rule "
        "out chance."
    )
