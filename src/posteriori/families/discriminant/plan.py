"""What the plans of the models with a shrunk covariance have in common."""

from dataclasses import dataclass, field

from posteriori.data.plan import Plan
from posteriori.data.schema import Schema
from posteriori.registry import stored


@stored("gaussians")
@dataclass(frozen=True, eq=False)
class GaussianPlan(Plan):
    # Automatic shrinkage has no ceiling in a model from a file of version 1 or 2.
    is_uncapped: bool = field(default=False, kw_only=True, compare=False)

    def agrees_with(self, schema: Schema) -> bool:
        return isinstance(self.is_uncapped, bool)
