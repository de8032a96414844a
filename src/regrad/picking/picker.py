"""The pick loop: look, choose, plan, move, check."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from regrad.core.arrays import Array
from regrad.core.errors import Outcome, TaskError
from regrad.core.frame import Frame
from regrad.core.scene import Scene
from regrad.motion.collision import CollisionModel
from regrad.motion.embedded import EmbeddedPlanner
from regrad.motion.kinematics import Kinematics
from regrad.motion.planner import Planner, PlanningError
from regrad.picking.cell import Cell, Phase, Report, Step
from regrad.picking.choice import FIXED_VIEW_DEMANDS, NEW_VIEW_DEMANDS, Choice, dead_end, must_move, options
from regrad.picking.delivery import has_company, has_intruder, has_left, sticks_out
from regrad.picking.early_look import brought_up_to_date
from regrad.picking.handler import Handler
from regrad.picking.held import HeldObject
from regrad.picking.mover import Fault, Mover
from regrad.picking.moves import Moves, SearchError
from regrad.picking.passengers import passengers
from regrad.picking.pick_plan import PickPlan, PickPlanner
from regrad.picking.place_plan import PlacePlanner, ZoneFullError
from regrad.picking.resting import Rester
from regrad.picking.surroundings import Surroundings
from regrad.picking.target import Target
from regrad.picking.task import Task
from regrad.robots.cell import CellFile

MAX_ATTEMPTS = 100
MAX_SEARCHES_EACH, MAX_SEARCHES = 2, 6  # that may fail in one choice, for an object and in all


class Picker:
    """Remembers what it has put in the drop zones, from task to task, until `zones_emptied` is called."""

    def __init__(
        self,
        config: CellFile,
        cell: Cell,
        on_step: Callable[[Step], None] = lambda _: None,
        make_planner: Callable[[CollisionModel, float], Planner] = EmbeddedPlanner,
    ) -> None:
        self.config, self._cell, self.on_step = config, cell, on_step
        model = CollisionModel(Kinematics(config.robot))
        self._moves = moves = Moves(make_planner(model, config.arm.speed), model)
        placer = PlacePlanner(moves, Rester(config.perception.weights) if config.arm.wrench_topic else None)
        self._planner, self._mover = PickPlanner(moves, placer, config.safety.carry_height), Mover(cell, moves, config)
        self._around = Surroundings(config, model.foot_radius())
        # Callers may replace `on_step` between tasks.
        self._handler = Handler(config, cell, self._mover, self._planner, self._around, lambda step: self.on_step(step))
        untried_poses = (0.0,) * (len(config.look_poses) - len(NEW_VIEW_DEMANDS))
        self._demands = NEW_VIEW_DEMANDS + untried_poses if config.has_wrist_camera else FIXED_VIEW_DEMANDS

    def zones_emptied(self) -> None:
        self._around.zones_emptied()

    def release(self) -> None:
        """Open the hand where it is. Whatever it holds falls."""
        self._mover.open(self.config.robot.gripper.max_opening)

    def retrieve(self, target: int | Array, max_attempts: int = MAX_ATTEMPTS) -> Report:
        """Remove what rests on the target, then deliver it. The target is an id, or a point on the object."""
        return self._run(Task(Target(target)), max_attempts)

    def clear(self, max_attempts: int = MAX_ATTEMPTS) -> Report:
        return self._run(Task(), max_attempts)

    def preview(self, target: int | Array | None) -> Report:
        """Look from where the arm is, and plan the first pick. Nothing moves."""
        task = Task(None if target is None else Target(target))
        try:
            self._around.forget_pile()
            scene = self._see(task)
            if not scene.objects and not task.target:
                return Report(Outcome.SUCCESS, "no object is in view", (), 0)
            scene = task.target.follow(scene) if task.target else scene
            choice, plan = self.choose(scene, task)
        except TaskError as error:
            return Report(error.outcome, str(error), (), 0)
        i = choice.object_id
        order = tuple(dict.fromkeys([i, *(must_move(scene, task.target.id) if task.target else scene.order)]))
        message = f"would first pick object {i}{_role(choice, task.wanted)}"
        self.on_step(Step(Phase.PLAN, message, i, trajectories=plan.trajectories))
        return Report(Outcome.SUCCESS, message, (), 0, order)

    def _run(self, task: Task, max_attempts: int) -> Report:
        try:
            outcome, message = Outcome.SUCCESS, self._loop(task, max_attempts)
        except TaskError as error:
            outcome, message = error.outcome, str(error)
        except PlanningError as error:
            outcome, message = Outcome.UNREACHABLE, f"the arm cannot move on from where it is: {error}"
        return Report(outcome, message, tuple(task.moved), task.attempts)

    def _loop(self, task: Task, max_attempts: int) -> str:
        if self._mover.is_holding():
            raise TaskError(Outcome.HAND_NOT_EMPTY, "the hand still holds something; take hold of it and call release")
        scene = first = self._first_look(task)
        while decision := self._decide(scene, task):
            if task.attempts >= max_attempts:
                raise TaskError(Outcome.GRASP_FAILED, f"not finished after {max_attempts} attempts")
            before, choice, plan = decision
            i, role = choice.object_id, _role(choice, task.wanted)
            self.on_step(Step(Phase.PICK, f"picking object {i}{role}", i, trajectories=plan.trajectories))
            result = self._handler.carry_out(before, i, plan, task)
            if isinstance(result, Fault):
                task.failures.tried.append(choice)
                self.on_step(Step(Phase.RETRY, f"object {i}: {result}", i))
            else:
                task.moved.append(i)
                if task.target:
                    task.target.note_removal(i)
            scene = self.look(task)
            others = [] if isinstance(result, Fault) else passengers(before, scene, i)
            note = f"object {others[0]} has left the pile with object {i}" if others else ""
            if task.target and result is True:
                self._confirm(task.target, first, before, scene, note)
                return f"delivered object {i}"
            if others:
                self.on_step(Step(Phase.CHECK, note, others[0]))
        return "no object is left in view"

    def _confirm(self, target: Target, first: Scene, before: Scene, scene: Scene, company: str) -> None:
        """After a delivery, raise whatever speaks against a success."""
        if target.is_still_there(scene) or (self.config.has_wrist_camera and target.may_have_fallen(scene)):
            raise TaskError(
                Outcome.TARGET_LOST, "something was delivered, but the target seems to be still in the pile"
            )
        if self._mover.closes_on_something():
            raise TaskError(Outcome.HAND_NOT_EMPTY, "the target has stayed on the hand; take it and call release")
        placed, zones = self._handler.last_placed, self._handler.zones(True)
        if has_left(self._cell, placed, zones, before.frame, scene.frame):
            raise TaskError(Outcome.TARGET_LOST, "the target was delivered, but is not seen in its zone")
        if company:
            raise TaskError(Outcome.SECOND_OBJECT, f"the target was delivered, but {company}")
        if has_intruder(zones, first.frame, before.frame) or has_company(placed, zones, before.frame, scene.frame):
            message = "the target was delivered, but something else has got into its zone"
            raise TaskError(Outcome.SECOND_OBJECT, message)
        if sticks_out(zones, before.frame, scene.frame):
            raise TaskError(Outcome.TARGET_LOST, "the target was delivered, but lies partly outside its zone")

    def _first_look(self, task: Task) -> Scene:
        self._around.forget_pile()
        try:
            return self.look(task)
        except PlanningError:  # stopped in the workspace, the arm may be unable to rise over all that could be there
            self._note(self._cell.glance())
            return self.look(task)

    def look(self, task: Task, retry: int = 0) -> Scene:
        """A fixed camera needs only the arm out of its way. One on the wrist goes through the poses in turn."""
        poses, joints = np.array(self.config.look_poses), self._cell.joints()
        nearest = poses[np.abs(poses - joints)[:, :3].max(axis=1).argsort()]
        in_turn = np.roll(poses, -retry, axis=0)
        self._mover.to_look_pose(list(in_turn if self.config.has_wrist_camera else nearest), self._around.obstacles)
        return self._see(task, thorough=retry > 0)

    def _see(self, task: Task, thorough: bool = False) -> Scene:
        early, task.early_look = task.early_look and task.early_look(), None
        scene = early and brought_up_to_date(early, self._cell.glance(), self.config.workspace)
        scene = task.edges.steadied(scene or self._cell.look(thorough), task.trials.edges)
        self._note(scene.frame)
        edges = ", ".join(f"{upper} on {lower}" for upper, lower in sorted(scene.graph.edges)) or "none on another"
        self.on_step(Step(Phase.LOOK, f"{len(scene.objects)} objects in view: {edges}", scene=scene))
        return scene

    def _note(self, frame: Frame) -> None:
        self._around.see(frame, self._moves.model.surface(self._cell.joints(), self._cell.gap()))

    def _decide(self, scene: Scene, task: Task) -> tuple[Scene, Choice, PickPlan] | None:
        """Look again, and ask for less, until a pick can be planned. None if there is nothing left to clear."""
        failure = None
        for retry, demand in enumerate(self._demands):
            scene = self.look(task, retry) if retry else scene
            try:
                scene = task.target.follow(scene) if task.target else scene
                if scene.objects:
                    return scene, *self.choose(scene, task, demand)
            except TaskError as error:
                failure = error
            if not (failure or self.config.has_wrist_camera):
                break
        if (
            failure
            and failure.outcome not in (Outcome.TARGET_LOST, Outcome.UNKNOWN_TARGET)
            and self._handler.tries_lifts(task)
        ):
            # What only may rest on the next object cannot be moved. A trial lift will tell whether it must.
            likely = replace(scene, graph=scene.graph.likely())
            with suppress(TaskError):
                return likely, *self.choose(likely, task)
        if failure:
            raise failure
        return None

    def choose(self, scene: Scene, task: Task, demand: float = 0.0) -> tuple[Choice, PickPlan]:
        """The best grasp for which the whole pick can be planned."""
        shape_of = cache(lambda i: HeldObject.of(scene, i, self.config.table_height))
        obstacles, unreachable, has_room = self._around.obstacles, dict[int, str](), True
        in_vain = Counter[int]()
        for choice in options(scene, task.wanted, task.failures):
            if choice.merit < demand or in_vain.total() >= MAX_SEARCHES:
                break
            if in_vain[i := choice.object_id] >= MAX_SEARCHES_EACH:
                continue
            try:
                zones = self._handler.zones(i == task.wanted)
                return choice, self._planner.plan(self._cell.joints(), choice.grasp, shape_of(i), obstacles, zones)
            except PlanningError as error:
                unreachable.setdefault(i, str(error))
                in_vain[i] += isinstance(error, SearchError)
            except ZoneFullError:
                has_room = False
        raise dead_end(scene, task.wanted, task.failures, unreachable) if has_room else ZoneFullError()


def _role(choice: Choice, target: int | None) -> str:
    if choice.in_way_of:
        return f", which keeps the hand from object {choice.in_way_of}"
    if target is None:
        return ""
    return ", the target" if choice.object_id == target else ", which is on the target"
