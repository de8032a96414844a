"""The objects of PFN's experiment. Its own twelve are not available, so these are procedural ones."""

from dataclasses import dataclass

from numpy.random import Generator

from regrad.sim.objects import oddments, packages, tools, vessels
from regrad.sim.objects.library import Family, make
from regrad.sim.objects.shape import Shape

TAUGHT = (packages.box, packages.can, packages.bottle, vessels.mug, vessels.bowl, oddments.banana, tools.screwdriver)
UNTAUGHT = (packages.gable_carton, packages.toy_brick, vessels.pitcher, tools.brush, tools.pipe_elbow)
"""From the categories that nothing is trained on."""


@dataclass(frozen=True)
class OneObject:
    """A library that holds only a family's first object."""

    family: Family

    def draw(self, rng: Generator) -> Shape:
        return make(self.family, 0)
