"""What the models share that fix a basis, subclasses or a rule for outliers from their rows."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace

from posteriori.data.batch import LabelledBatch
from posteriori.data.schema import Design, Schema
from posteriori.estimators.base import BayesClassifier
from posteriori.estimators.fitted import Model
from posteriori.kernels import threads
from posteriori.stats.nested import Nested
from posteriori.stats.sample import Sample, sample_size
from posteriori.stats.statistic import Statistic
from posteriori.stats.summary import Summary


class Designed(BayesClassifier[Model]):
    """Fixes a design from a sample of the whole source, and then gathers what it makes of rows."""

    @abstractmethod
    def _design(self, batch: LabelledBatch) -> Design: ...

    @abstractmethod
    def _within(self, batch: LabelledBatch) -> Summary:
        """The summary of what the schema's design makes of the rows."""

    def _sample_size(self, schema: Schema) -> int:
        return 0 if schema.design else sample_size(schema)

    def _choose(self, summary: Summary, label: str | None) -> Schema | None:
        if "drawn" not in summary.parts:
            return None
        with threads.single_threaded_blas:
            design = self._design(Sample.within(summary).batch)
        return replace(summary.schema, design=design)

    def _gather(self, batch: LabelledBatch) -> Mapping[str, Statistic]:
        return {"within": Nested((self._within(batch),))} if batch.schema.design else {}
