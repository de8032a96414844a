"""Perception with stages swapped out, to show what each costs: by the simulator's truth, or by no graph at all."""

from copy import copy

import numpy as np

from regrad.bench.trials import Setup
from regrad.core.arrays import Array
from regrad.core.graph import SupportGraph
from regrad.perception.cloud import Cloud
from regrad.perception.regions import plausible
from regrad.perception.tabletop import Tabletop
from regrad.sim.cell import SimCell
from regrad.sim.layout import Layout
from regrad.sim.support import support_graph
from regrad.sim.workcell import ROBOT_LABEL, Workcell


class BenchCell(SimCell):
    def __init__(self, setup: Setup, workcell: Workcell, is_blind: bool) -> None:
        config = workcell.config
        self._perceiver, self._is_blind = copy(setup.perceiver(config.gripper.model, config.workspace)), is_blind
        if setup.true_masks:
            self._perceiver.segmenter = self
        if setup.true_graph or is_blind:
            self._perceiver.relation_model = self
        super().__init__(workcell, self._perceiver.perceive)

    def segment(self, table: Tabletop) -> Array:
        return plausible(table, np.where(self.true_labels < ROBOT_LABEL, self.true_labels, 0).astype(np.int32))

    def relate(self, cloud: Cloud) -> SupportGraph:
        if self._is_blind:
            return SupportGraph({})
        numbers, edges = cloud.commonest(self.true_labels), support_graph(Layout.of(self.workcell.world)).edges
        return SupportGraph.certain((a, b) for a in numbers for b in numbers if (numbers[a], numbers[b]) in edges)
