"""A scene at rest: everything needed to build its world again."""

from dataclasses import dataclass

from regrad.core.arrays import Pose
from regrad.sim.body import Body
from regrad.sim.render.stage import Prop
from regrad.sim.world import GRAVITY, TIMESTEP, World

FIXTURE_LABEL = 255  # REGRAD's value for the table


@dataclass(frozen=True, eq=False)
class Layout:
    objects: tuple[tuple[Body, Pose], ...]
    """Object number n is at index n - 1."""
    fixtures: tuple[tuple[Body, Pose], ...]

    @classmethod
    def of(cls, world: World) -> "Layout":
        return cls(tuple((body, world.pose(number)) for number, body in world.bodies.items()), tuple(world.fixtures))

    def build(self, timestep: float = TIMESTEP, gravity_share: float = 1.0, is_passive: bool = False) -> World:
        world = World(GRAVITY * gravity_share, timestep, is_passive)
        for body, pose in self.fixtures:
            world.add_fixture(body, pose)
        for body, pose in self.objects:
            world.add(body, pose)
        return world

    def props(self) -> list[Prop]:
        fixtures = [Prop(body.skin, pose, FIXTURE_LABEL) for body, pose in self.fixtures]
        return fixtures + [Prop(body.skin, pose, number) for number, (body, pose) in enumerate(self.objects, 1)]
