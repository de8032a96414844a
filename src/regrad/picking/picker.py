"""The pick loop: look, choose, plan, move, check."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from regrad.core.arrays import Array
from regrad.core.errors import Outcome, TaskError
from regrad.core.scene import Scene
from regrad.motion.collision import CollisionModel
from regrad.motion.embedded import EmbeddedPlanner
from regrad.motion.kinematics import Kinematics
from regrad.motion.obstacles import Obstacles
from regrad.motion.planner import PlanningError
from regrad.picking.cell import Cell, Phase, Report, Step
from regrad.picking.choice import Choice, EdgeMemory, Failures, dead_end, next_objects, ranked
from regrad.picking.held import HeldObject
from regrad.picking.levelling import levelled
from regrad.picking.mover import Mover
from regrad.picking.pick_plan import PickPlan, PickPlanner, ZoneFullError
from regrad.picking.target import Target
from regrad.robots.cell import CellFile

MAX_ATTEMPTS = 100
MAX_TABLE_ERROR = 0.02  # m
HAND_ERROR = 0.003  # m; what a calibration that is off by 2 mm and 0.3° gives at 0.8 m
MAP_BORDER = 0.3  # m around the workspace and the drop zones
EXTRA_LOOKS = 1  # before giving up; another frame has other noise


class Picker:
    """Remembers what it has put in the drop zones, from task to task, until `zones_emptied` is called."""

    def __init__(self, config: CellFile, cell: Cell, on_step: Callable[[Step], None] = lambda _: None) -> None:
        self.config, self._cell, self.on_step = config, cell, on_step
        self._model = CollisionModel(Kinematics(config.robot))
        self.planner = PickPlanner(EmbeddedPlanner(self._model, config.arm.speed), self._model)
        self._mover = Mover(cell, self.planner, config.arm.speed)
        self._edges = EdgeMemory()
        self.zones_emptied()
        # Until the first look, the workspace may be full.
        self._seen = self._placed.with_solid(config.workspace.corners)

    def zones_emptied(self) -> None:
        low, high = self.config.extent(MAP_BORDER)
        self._placed = Obstacles.empty(self.config.table_height, low, high, self.config.fixed_obstacles)

    def release(self) -> None:
        """Open the hand where it is. Whatever it holds falls."""
        self._mover.open(self.config.robot.gripper.max_opening)

    def retrieve(self, target: int | Array, max_attempts: int = MAX_ATTEMPTS) -> Report:
        """Remove what rests on the target, then deliver it. The target is an id, or a point on the object."""
        return self._run(target, max_attempts)

    def clear(self, max_attempts: int = MAX_ATTEMPTS) -> Report:
        return self._run(None, max_attempts)

    def _run(self, name: int | Array | None, max_attempts: int) -> Report:
        moved: list[int] = []
        failures = Failures()
        try:
            outcome, message = Outcome.SUCCESS, self._loop(name, max_attempts, moved, failures)
        except TaskError as error:
            outcome, message = error.outcome, str(error)
        except PlanningError as error:
            outcome, message = Outcome.UNREACHABLE, f"the arm cannot move on from where it is: {error}"
        return Report(outcome, message, tuple(moved), len(moved) + len(failures.tried))

    def _loop(self, name: int | Array | None, max_attempts: int, moved: list[int], failures: Failures) -> str:
        if self._mover.is_holding():
            raise TaskError(Outcome.HAND_NOT_EMPTY, "the hand still holds something; take hold of it and call release")
        self._edges = EdgeMemory()
        scene, looks_left = self.look(), EXTRA_LOOKS
        target = None if name is None else Target(name, scene)
        while target or scene.objects:
            wanted = target.follow(scene) if target else None
            if len(moved) + len(failures.tried) >= max_attempts:
                raise TaskError(Outcome.GRASP_FAILED, f"not finished after {max_attempts} attempts")
            try:
                choice, plan = self.choose(scene, wanted, failures)
            except TaskError:
                if not looks_left:
                    raise
                scene, looks_left = self.look(), looks_left - 1
                continue
            if fault := self._move(choice, plan, wanted):
                failures.tried.append(choice)
                self.on_step(Step(Phase.RETRY, f"object {choice.object_id}: {fault}", choice.object_id))
            else:
                moved.append(choice.object_id)
            scene, looks_left = self.look(), EXTRA_LOOKS
            if target and choice.object_id == wanted and not fault:
                if target.has_surface_left(scene):
                    raise TaskError(
                        Outcome.TARGET_LOST,
                        f"something was delivered, but the target, object {wanted}, is still in the pile",
                    )
                return f"delivered object {wanted}"
        return "no object is left in view"

    def look(self) -> Scene:
        self._mover.to_look_pose(self.config.look_poses, self._obstacles)
        scene = self._edges.steadied(levelled(self._cell.look(), self.config.table_height, self.config.workspace))
        is_robot = self._model.in_view(scene.frame, self._cell.joints(), self._cell.gap(), self.config.table_height)
        self._seen = self._placed.without_columns().with_frame(scene.frame, is_robot, self.config.workspace)
        edges = ", ".join(f"{upper} on {lower}" for upper, lower in sorted(scene.graph.edges)) or "none on another"
        self.on_step(Step(Phase.LOOK, f"{len(scene.objects)} objects in view: {edges}"))
        return scene

    def choose(self, scene: Scene, target: int | None, failures: Failures) -> tuple[Choice, PickPlan]:
        """The best grasp for which the whole pick can be planned."""
        ids, has_room = next_objects(scene, target), True
        shape_of = cache(lambda i: HeldObject.of(scene, i, self.config.table_height))
        obstacles, unreachable = self._obstacles, dict[int, str]()
        for choice in ranked(scene, ids, failures, HAND_ERROR):
            i = choice.object_id
            zones = [zone for zone in self.config.drop_zones if (zone.use == "delivery") == (i == target)]
            try:
                return choice, self.planner.plan(self._cell.joints(), choice.grasp, shape_of(i), obstacles, zones)
            except PlanningError as error:
                unreachable.setdefault(i, str(error))
            except ZoneFullError:
                has_room = False
        raise dead_end(scene, ids, target, failures, unreachable) if has_room else ZoneFullError()

    def _move(self, choice: Choice, plan: PickPlan, target: int | None) -> str | None:
        """Carry the plan out. Return what went wrong, if anything did."""
        i = choice.object_id
        role = "" if target is None else ", the target" if i == target else f", which is on the target, object {target}"
        self.on_step(Step(Phase.PICK, f"picking object {i}{role}", i))
        if fault := self._mover.pick(plan):
            return fault
        self.on_step(Step(Phase.PLACE, f"delivering object {i}" if i == target else f"setting object {i} aside", i))
        points = self._mover.carry(plan)
        if points is None:
            return "it slipped while being carried"
        self._placed = self._placed.with_solid(points)
        self._mover.let_go(plan)
        return None

    @property
    def _obstacles(self) -> Obstacles:
        return replace(self._placed, heights=np.maximum(self._placed.heights, self._seen.heights))
