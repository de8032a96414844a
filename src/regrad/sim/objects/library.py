"""Which objects a scene may draw from: a split of the procedural families, or of a folder of meshes."""

from collections.abc import Callable
from typing import Protocol

from numpy.random import Generator, default_rng

from regrad.core.choices import Split
from regrad.sim.objects import oddments, packages, tools, vessels
from regrad.sim.objects.shape import Shape
from regrad.sim.objects.solids import Solid


class Library(Protocol):
    def draw(self, rng: Generator) -> Shape: ...


Family = Callable[[Generator], Solid]

# The weights follow how common each is in a household.
SEEN: dict[Family, float] = {
    packages.box: 7, packages.cereal_box: 4, packages.parcel: 2, packages.book: 4, packages.can: 4, packages.tube: 2.5,
    packages.cake_tin: 1.5, packages.lunch_box: 1.5, packages.bottle: 2, packages.flat_bottle: 2, packages.pouch: 1.5,
    packages.squeeze_tube: 0.7, vessels.bowl: 2.5, vessels.plate: 1, vessels.mug: 2.5, vessels.cup: 1.5, vessels.pot: 1,
    vessels.pan: 0.5, vessels.tray: 1, vessels.tape_roll: 1, tools.hammer: 0.6, tools.screwdriver: 0.7,
    tools.wrench: 0.6, tools.spatula: 0.5, tools.marker: 0.8, tools.drill: 0.8, tools.pliers: 0.5, tools.dumbbell: 0.5,
    oddments.table: 0.5, oddments.chair: 0.5, oddments.sofa: 0.5, oddments.lamp: 0.5, oddments.bracket: 0.7,
    oddments.ball: 0.8, oddments.fruit: 1.5, oddments.banana: 0.7, oddments.rock: 1, oddments.toy_animal: 0.7,
    oddments.toy_car: 0.6,
}  # fmt: skip
UNSEEN_VAL: dict[Family, float] = {
    packages.tin: 4, packages.jar: 2, packages.wedge: 1, vessels.basket: 0.7, vessels.flowerpot: 1.3, tools.ladle: 1,
    tools.torch: 1, oddments.stool: 0.7,
}  # fmt: skip
UNSEEN_TEST: dict[Family, float] = {
    packages.case: 3, packages.gable_carton: 2, packages.toy_brick: 1.5, packages.hexagonal_box: 2, vessels.vase: 0.8,
    vessels.pitcher: 0.8, tools.brush: 1, tools.pipe_elbow: 1, oddments.shelf: 0.7, oddments.spool: 1,
}  # fmt: skip


class ProceduralLibrary:
    def __init__(self, split: Split) -> None:
        self.split = split
        self.families = {Split.UNSEEN_VAL: UNSEEN_VAL, Split.UNSEEN_TEST: UNSEEN_TEST}.get(split, SEEN)

    def draw(self, rng: Generator) -> Shape:
        families, total = list(self.families), sum(self.families.values())
        family = families[rng.choice(len(families), p=[weight / total for weight in self.families.values()])]
        # Each split owns one residue of the serial numbers, so no object is in two.
        return make(family, int(rng.integers(2**28)) * len(Split) + list(Split).index(self.split))


def make(family: Family, serial: int) -> Shape:
    return family(default_rng(serial)).shape(f"{family.__name__}_{serial}", family.__name__)
