"""A fitted model: what was learned, and what follows from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Generic, TypeVar

from posteriori.errors import UnreadyError
from posteriori.estimators.predictor import Predictor
from posteriori.inference.decision import Decision
from posteriori.inference.likelihood import Likelihood
from posteriori.kernels import threads
from posteriori.stats.summary import Summary
from posteriori.storage.file import History

Model = TypeVar("Model", bound=Likelihood)


@dataclass(frozen=True)
class Fitted(Generic[Model]):
    """Never changes. The model is estimated when first needed, so a run of updates stays cheap."""

    summary: Summary
    options: Mapping[str, Any]  # as they were when the rows were learned
    build: Callable[[Summary], Predictor]
    history: History

    @cached_property
    def predictor(self) -> Predictor:
        if self.summary.is_empty:
            raise UnreadyError("The model has no rows. Teach it some with partial_fit.")
        with threads.single_threaded_blas:  # so that no bit depends on the number of threads
            return self.build(self.summary.at_full_weight())

    @property
    def decision(self) -> Decision:
        return self.predictor.decision

    @property
    def model(self) -> Model:
        return self.predictor.model

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
