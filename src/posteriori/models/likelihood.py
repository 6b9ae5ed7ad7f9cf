"""What every model is to Bayes' rule: the distribution of the columns in each class."""

from abc import ABC, abstractmethod

from posteriori.arrays import Floats
from posteriori.data.batch import Batch, LabelledBatch
from posteriori.models.reasons import Contest, Reasons, by_revealing, there_and_back
from posteriori.models.sampling import Random


class Likelihood(ABC):
    """Results are rows x classes. Only `log_likelihood` must be supplied.

    A batch may come unchecked, so that a kernel can check its numbers as it scores them.
    """

    @abstractmethod
    def log_likelihood(self, batch: Batch) -> Floats:
        """log p(x | class), with blanks summed or integrated out."""

    def scores(self, batch: Batch) -> Floats:
        """The same up to a constant for each row, which may be cheaper and more exact."""
        return self.log_likelihood(batch)

    def reasons(self, batch: Batch, contest: Contest) -> Reasons:
        """Contributions that sum to the gap between each row's two scores."""
        return by_revealing(self.scores, batch, contest, there_and_back(batch))

    def log_orders(self, batch: Batch) -> Floats | float:
        """What a row's density has beyond its likelihood: the log of the ways to order counts."""
        return 0.0

    def fill(self, batch: LabelledBatch, random: Random) -> None:
        """Draws the cells of a blank batch, given its labels. A model with a density has this."""
        raise NotImplementedError

    def exact_error(self, priors: Floats) -> float | None:
        """That of the Bayes rule, where a formula has it."""
        return None
