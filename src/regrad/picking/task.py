"""What the pick loop remembers for the length of one retrieval or clearing."""

from dataclasses import dataclass, field

from regrad.picking.cell import EarlyLook
from regrad.picking.choice import EdgeMemory, Failures
from regrad.picking.target import Target
from regrad.picking.trial_lift import Trials


@dataclass
class Task:
    target: Target | None = None
    moved: list[int] = field(default_factory=list)
    failures: Failures = field(default_factory=Failures)
    edges: EdgeMemory = field(default_factory=EdgeMemory)
    trials: Trials = field(default_factory=Trials)
    early_look: EarlyLook | None = None
    """Begun as the last object was let go, and not yet used."""

    @property
    def attempts(self) -> int:
        return len(self.moved) + len(self.failures.tried)

    @property
    def wanted(self) -> int | None:
        return self.target.id if self.target else None
