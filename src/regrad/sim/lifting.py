"""Trying grasps for real, with a hand that floats."""

from dataclasses import dataclass

import numpy as np
import sapien

from regrad.core.arrays import Array, Pose
from regrad.core.poses import UP, make_pose
from regrad.core.scene import Grasp
from regrad.picking.mover import BUMP_FORCE
from regrad.robots.gripper import Gripper
from regrad.robots.hand_model import hand_model
from regrad.robots.model import Joint, Link, Model
from regrad.sim.articulation import PAD_FRICTION, Articulation, Fingers
from regrad.sim.layout import Layout
from regrad.sim.world import World

TIMESTEP = 1 / 120
APPROACH = 0.05  # m
LIFT = 0.1
SPEED = 0.3  # m/s, on average
HOLD_SECONDS = 0.15
STIFFNESS, DAMPING = 5e4, 2e3
MAX_PUSH = 60.0  # N along each axis
MAX_LAG = 0.005  # m; a hand this far behind its approach has run into something
MIN_GAP = 0.002  # m; fingers closer than this hold nothing
DISTURBED = 0.02  # m
MAX_SWING = np.radians(35)
PARKED = make_pose((0, 0, 20))
SLIDES = ("x", "y", "z")


@dataclass(frozen=True)
class Lift:
    raised: frozenset[int]
    """The objects that went up with the hand."""
    moved: frozenset[int]
    """Those that moved over 2 cm, raised or not."""
    gripped: frozenset[int]
    """Those that both fingers touch at the end."""
    touched: frozenset[int]
    """Those that any part of the hand touches at the end."""
    gap: float
    swung: frozenset[int]
    """Those that turned far, as a thing held away from its middle does."""

    def holds(self, number: int) -> bool:
        """Whether that object, and no other, is in the grip and off its support."""
        return self.gripped == {number} and number in self.raised

    def is_clean(self, number: int, load: set[int]) -> bool:
        """Whether it is also held steadily, and nothing has moved but the load that rested on it."""
        return self.holds(number) and number not in self.swung and self.moved <= {number, *load}


class FloatingHand:
    def __init__(
        self, world: World, gripper: Gripper, force: float, friction: float = PAD_FRICTION, max_bump: float = BUMP_FORCE
    ) -> None:
        self.world, self.gripper, self._max_bump = world, gripper, max_bump
        hand = hand_model(gripper)
        links = [Link("rail", None, Joint("root"))]
        for name, axis in zip(SLIDES, np.eye(3), strict=True):
            links.append(
                Link(name, links[-1].name, Joint(name, "prismatic", axis=axis, limits=(-1, 1), max_speed=2), mass=0.3)
            )
        turned = make_pose(rotation=gripper.T_grasp_gripper(0)[:3, :3])  # the slides run along the grasp's axes
        self._hand = Articulation(world, Model(tuple(links)).with_tool(hand, SLIDES[-1], turned), PARKED, friction)
        self._hand.body.solver_position_iterations = 12
        self._fingers = Fingers(self._hand, gripper, hand, force)
        self._slides = [self._hand.joints[name] for name in SLIDES]
        for slide in self._slides:
            slide.set_drive_properties(STIFFNESS, DAMPING, MAX_PUSH)

    def try_grasp(self, grasp: Grasp, retreat: Array = UP) -> Lift:
        """Approach, close and lift. The world is left as the lift leaves it, with the hand parked."""
        starts = {number: actor.entity_pose for number, actor in self.world.actors.items()}
        touching = self.world.touching(self._hand.links.values()) if self._grip_and_lift(grasp, retreat) else set()
        gripped = self._fingers.pinched(touching)
        shifts = {number: self.world.position(number) - start.p for number, start in starts.items()}
        gap = self._fingers.gap
        self._put(PARKED, 0.0, grasp.opening)
        return Lift(
            frozenset(number for number, shift in shifts.items() if shift @ retreat > LIFT / 2),
            frozenset(number for number, shift in shifts.items() if np.linalg.norm(shift) > DISTURBED),
            frozenset(gripped),
            frozenset(number for _, number in touching if number),
            gap,
            frozenset(
                n for n in gripped if abs(starts[n].q @ self.world.actors[n].entity_pose.q) < np.cos(MAX_SWING / 2)
            ),
        )

    def _grip_and_lift(self, grasp: Grasp, retreat: Array) -> bool:
        """False if it got no further than the approach or the closing."""
        self._put(grasp.pose @ make_pose(self.gripper.T_grasp_gripper(grasp.width)[:3, 3]), APPROACH, grasp.opening)
        self._slides[-1].set_drive_properties(STIFFNESS, DAMPING, self._max_bump)
        self._slide(np.array([0, 0, -APPROACH]), np.zeros(3))
        self._slides[-1].set_drive_properties(STIFFNESS, DAMPING, MAX_PUSH)
        if np.linalg.norm(self._hand.body.qpos[:3]) > MAX_LAG:
            return False
        self._let_go()
        self._fingers.command(0)
        for _ in range(round(1.5 / TIMESTEP / 4)):
            before = self._fingers.gap
            self._run(4)
            if before - self._fingers.gap < 1e-4:
                break
        if self._fingers.gap < MIN_GAP:
            return False
        self._slide(np.zeros(3), LIFT * retreat @ grasp.pose[:3, :3])
        self._run(round(HOLD_SECONDS / TIMESTEP))
        return True

    def _let_go(self) -> None:
        """Objects that were held in place for the approach are let go."""
        for actor in self.world.actors.values():
            if actor.kinematic:
                actor.kinematic = False

    def _put(self, T_world_rail: Pose, back: float, opening: float) -> None:
        self._hand.body.root_pose = sapien.Pose(T_world_rail)
        self._hand.put({"x": 0, "y": 0, "z": -back, self.gripper.joint: self.gripper.position_at(opening)})
        self._fingers.command(opening)

    def _slide(self, start: Array, end: Array) -> None:
        count = round(float(np.linalg.norm(end - start)) / SPEED / TIMESTEP / 2)
        shares = (1 - np.cos(np.linspace(0, np.pi, count + 1))) / 2
        path = start + shares[:, None] * (end - start)
        speeds = np.diff(path, axis=0, append=path[-1:]) / (2 * TIMESTEP)
        for point, speed in zip(path.tolist(), speeds.tolist(), strict=True):
            for slide, position, velocity in zip(self._slides, point, speed, strict=True):
                slide.set_drive_target(position)
                slide.set_drive_velocity_target(velocity)
            self._run(2)

    def _run(self, steps: int) -> None:
        for _ in range(steps // 2):
            self._fingers.drive()
            self.world.step(2)


class Trials:
    """Many lifts, each from the same scene."""

    def __init__(
        self, layout: Layout, gripper: Gripper, force: float | None = None, hold_until_closing: bool = False
    ) -> None:
        self._world = layout.build(TIMESTEP)
        self._hand, self._hold = FloatingHand(self._world, gripper, force or gripper.force), hold_until_closing
        self._starts = {number: actor.entity_pose for number, actor in self._world.actors.items()}
        self.centres = {number: self._world.centre_of_mass(number) for number in self._starts}

    def run(self, grasp: Grasp) -> Lift:
        for number, start in self._starts.items():
            self._world.place(number, start)
            self._world.actors[number].kinematic = self._hold
        if not self._hold:
            self._world.step()
            for actor in self._world.actors.values():
                actor.put_to_sleep()  # they wake when touched, and cost nothing until then
        return self._hand.try_grasp(grasp)
