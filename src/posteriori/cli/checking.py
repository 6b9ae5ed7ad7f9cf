"""The commands that hold a saved model against new rows."""

from typing import Any

from posteriori.cli.data import known_target, reads_data
from posteriori.cli.flags import (
    AsJson,
    ModelFile,
    Target,
    Top,
)


@reads_data
def evaluate(model: ModelFile, data: Any, target: Target = None, as_json: AsJson = False) -> None:
    """Measure a model on rows whose labels are known."""
    from posteriori.cli import display
    from posteriori.learning.lifecycle import load
    from posteriori.validation.evaluation import evaluate_predictor

    fitted = load(model)
    target = known_target(fitted.schema.target, target, data)
    result = evaluate_predictor(fitted.predictor, data, target, fitted.recipe.n_jobs)
    display.evaluation(result, as_json)


@reads_data
def drift(model: ModelFile, data: Any, top: Top = 100, as_json: AsJson = False) -> None:
    """List the columns by how far they have moved from the training rows. No labels are needed."""
    from posteriori.analysis.drift import drift_table
    from posteriori.cli import display
    from posteriori.learning.lifecycle import load

    fitted = load(model)
    display.drift(drift_table(fitted, data, fitted.recipe.n_jobs), top, as_json)
