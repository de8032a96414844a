"""Judging each attempt of a run by the simulator's truth, and naming the cause of what goes wrong."""

import numpy as np

from regrad.core.errors import Outcome
from regrad.core.graph import SupportGraph
from regrad.picking.cell import Phase, Step
from regrad.picking.mover import Fault
from regrad.sim.cell import SimCell
from regrad.sim.referee import Referee

MIN_PURITY = 0.8  # of a mask's pixels that are on one object, and half that of the object's pixels that are in it
SUCCESS = "success"
ENDINGS = {Outcome.UNREACHABLE: "reach", Outcome.ZONE_FULL: "placing", Outcome.TARGET_LOST: "mask"}
"""The cause of giving up, where it is not the grasp."""


class Judge:
    """Follows the loop's steps, and judges each attempt at the next look."""

    def __init__(self, cell: SimCell, referee: Referee, graph: SupportGraph) -> None:
        self._cell, self._referee, self._graph = cell, referee, graph
        self.attempts: list[str] = []
        """For each, SUCCESS or the cause of its failure."""
        self.disturbances: dict[int, str] = {}
        self._intended: int | None = None
        self._was_placed: int | None = None

    def on_step(self, step: Step) -> None:
        if step.phase == Phase.PICK:
            labels = self._cell.true_labels
            owners = np.bincount(labels[self._cell.scene.instances == step.object_id])
            self._intended, self._before = int(owners.argmax()), self._referee.in_zone()
            is_whole = owners.max() > MIN_PURITY * max(owners.sum(), (labels == self._intended).sum() / 2)
            is_loaded = bool(self._graph.above(self._intended) - self._before - self._referee.disturbed)
            self._cause = "mask" if not is_whole else "graph" if is_loaded else "grasp"
        elif step.phase == Phase.RETRY and self._cause == "grasp":
            self._cause = "slip" if step.message.endswith((Fault.SLIPPED, Fault.DROPPED)) else "grasp"
        elif step.phase == Phase.PLACE:
            self._blame(self._cause)
            self._was_placed = self._intended
        elif step.phase == Phase.LOOK:
            self.finish()

    def finish(self) -> None:
        if self._intended is not None:
            was_placed, arrived = self._was_placed == self._intended, self._referee.in_zone() - self._before
            self._blame("placing" if was_placed else self._cause)
            cause = "placing" if was_placed and not arrived else self._cause
            self.attempts.append(SUCCESS if arrived == {self._intended} else cause)
            self._intended = self._was_placed = None

    def cause_of_failure(self, outcome: Outcome) -> str:
        """Of a whole task: the first thing that went wrong, or else why it ended."""
        faults = [cause for cause in self.attempts if cause != SUCCESS]
        return faults[0] if faults else ENDINGS.get(outcome, "mask" if outcome == Outcome.SUCCESS else "no grasp")

    def _blame(self, cause: str) -> None:
        self.disturbances = dict.fromkeys(self._referee.disturbed, cause) | self.disturbances
