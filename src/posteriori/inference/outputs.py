"""The kinds of answer that every model gives. The strongest reasons are in `top_reasons`."""

import numpy as np

from posteriori.arrays import Array, Floats
from posteriori.inference.predictor import Chunk, Output, Predictor
from posteriori.sources.source import FLOAT, Layout


def for_each_class(prefix: str, predictor: Predictor) -> Layout:
    return Layout(FLOAT, prefix, predictor.labels)


class Proba(Output):
    """P(class | row)."""

    def layout(self, predictor: Predictor) -> Layout:
        return for_each_class("p_", predictor)

    def write(self, chunk: Chunk, out: Floats) -> None:
        chunk.posterior(out=out)


class LogProba(Output):
    """log P(class | row)."""

    def layout(self, predictor: Predictor) -> Layout:
        return for_each_class("log_p_", predictor)

    def write(self, chunk: Chunk, out: Floats) -> None:
        chunk.posterior(as_logs=True, out=out)


class Prediction(Output):
    """The class of least expected cost."""

    def layout(self, predictor: Predictor) -> Layout:
        return Layout(predictor.schema.classes.dtype, "prediction")

    def write(self, chunk: Chunk, out: Array) -> None:
        predictor = chunk.predictor
        out[:] = predictor.schema.classes[predictor.decision.choose(chunk.posterior())]


class LogJoint(Output):
    """log P(row, class)."""

    def layout(self, predictor: Predictor) -> Layout:
        return for_each_class("log_joint_", predictor)

    def write(self, chunk: Chunk, out: Floats) -> None:
        predictor = chunk.predictor
        out[:] = predictor.likelihood.log_joint(chunk.batch, predictor.decision.log_priors)


class LogDensity(Output):
    """log p(row)."""

    def layout(self, predictor: Predictor) -> Layout:
        return Layout(FLOAT, "log_density")

    def write(self, chunk: Chunk, out: Floats) -> None:
        predictor = chunk.predictor
        out[:] = predictor.likelihood.log_marginal(chunk.batch, predictor.decision.log_priors)


class DecisionScores(Output):
    """Each class's score and log prior or, with two classes, the second less the first."""

    def layout(self, predictor: Predictor) -> Layout:
        is_binary = len(predictor.schema.classes) == 2
        return Layout(FLOAT, "score") if is_binary else for_each_class("score_", predictor)

    def write(self, chunk: Chunk, out: Floats) -> None:
        predictor = chunk.predictor
        scores = predictor.likelihood.linear_scores(chunk.batch)
        log_priors = predictor.decision.log_priors
        if out.ndim == 1:
            out[:] = np.diff(scores + log_priors)[:, 0]
        else:
            np.add(scores, log_priors, out=out)
