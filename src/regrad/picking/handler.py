"""Carrying out one planned pick, and changing the plan where the sensors call for it."""

from collections.abc import Callable
from dataclasses import replace

from regrad.core.arrays import Array
from regrad.core.errors import Outcome, TaskError
from regrad.core.frame import Frame
from regrad.core.poses import invert, transform
from regrad.core.scene import Scene
from regrad.motion.obstacles import NO_POINTS
from regrad.motion.planner import PlanningError
from regrad.picking.aloft import seen_aloft
from regrad.picking.cell import Cell, Phase, Step
from regrad.picking.held import HeldObject
from regrad.picking.mover import Fault, Mover
from regrad.picking.pick_plan import PickPlan, PickPlanner
from regrad.picking.place_plan import Load, PlacePlan, ZoneFullError
from regrad.picking.surroundings import Surroundings
from regrad.picking.target import Target
from regrad.picking.task import Task
from regrad.picking.trial_lift import RISE, companions
from regrad.picking.upsets import at_rest, is_upset, strays
from regrad.robots.cell import CellFile, DropZone

MAX_PLACINGS = 3
MAX_RISES = 4  # after which an object in the air may still show more of itself


class Handler:
    def __init__(
        self,
        config: CellFile,
        cell: Cell,
        mover: Mover,
        planner: PickPlanner,
        around: Surroundings,
        on_step: Callable[[Step], None],
    ) -> None:
        self._config, self._cell, self._on_step = config, cell, on_step
        self._mover, self._planner, self._placer, self._around = mover, planner, planner.placer, around
        self.last_placed = NO_POINTS
        """The seen surface of the last object that was set down, where it was let go."""

    def carry_out(self, scene: Scene, i: int, plan: PickPlan, task: Task) -> Fault | bool:
        """Return what went wrong, or else whether the object went to the delivery zone."""
        result = self._pick_and_place(scene, i, plan, task)
        if isinstance(result, Fault) and not self._config.has_wrist_camera:
            self._note_upset(scene, i, self._cell.glance(), NO_POINTS)
        return result

    def _pick_and_place(self, scene: Scene, i: int, plan: PickPlan, task: Task) -> Fault | bool:
        is_target = i == task.wanted
        if fault := self._mover.take(plan):
            return fault
        taken_at = self._cell.joints()
        if isinstance(tried := self._try_lift(scene, i, plan, task, taken_at), Fault):
            return tried
        plan = tried
        if fault := self._mover.lift(plan, taken_at):
            return fault
        try:
            load, place = self._as_seen(scene, i, plan, self.zones(is_target), task.target)
        except (PlanningError, ZoneFullError):
            if not self._mover.lower_back(plan, taken_at):
                raise
            return Fault.AWKWARD
        if fault := self._mover.carry(place):
            return fault
        # From over the drop zone, a fixed camera can tell whether the hand has the right thing.
        if task.target and is_target and not self._config.has_wrist_camera:
            pile = self._cell.look()
            task.target.note_lift(pile.frame, self._mover.flange @ invert(load.T_base_flange))
            is_there = task.target.is_still_there(pile)
            if not is_there and task.target.may_have_fallen(pile):
                message = "what is in the hand may not be the target, which was not seen in it and may have fallen off"
                raise TaskError(Outcome.TARGET_LOST, message)
            if is_there:
                is_target = False
                self._on_step(Step(Phase.CHECK, f"the target is still in the pile, so object {i} is not it", i))
                place = self._placer.plan(self._cell.joints(), load, self._around.obstacles, self.zones(False))
                if fault := self._mover.carry(place):
                    return fault
        self._on_step(Step(Phase.PLACE, f"delivering object {i}" if is_target else f"setting object {i} aside", i))
        return self._set_down(load, place, is_target, task) or is_target

    def _try_lift(self, scene: Scene, i: int, plan: PickPlan, task: Task, taken_at: Array) -> Fault | PickPlan:
        """Return why the object went back, or else the plan for all that will go along with it."""
        if not self.tries_lifts(task):
            return plan
        gripped = self._cell.glance()
        if fault := self._mover.lift(plan, taken_at, RISE):
            return fault
        raised = self._cell.glance()
        if task.target and i == task.wanted:
            task.target.note_trial_lift(gripped, raised, RISE)
        if not (moved := companions(scene, i, gripped, raised)):
            return plan
        if others := task.trials.objections(scene, i, moved, task.wanted):
            self._on_step(Step(Phase.CHECK, f"object {others[0]} moves with object {i}", others[0]))
            return self._mover.put_back(plan, Fault.LOADED, taken_at)
        whole = HeldObject.of(scene, i, self._config.table_height, [other.id for other in moved])
        load, zones = replace(plan.load, held=whole), self.zones(i == task.wanted)
        try:
            lift, place = self._planner.onward(self._cell.joints(), load, self._around.obstacles, zones)
        except (PlanningError, ZoneFullError):
            return self._mover.put_back(plan, Fault.AWKWARD, taken_at)
        return replace(plan, load=load, lift=lift, place=place)

    def tries_lifts(self, task: Task) -> bool:
        """Not in clearing, where everything is to move anyway."""
        return bool(task.target) and self._config.safety.trial_lifts and not self._config.has_wrist_camera

    def _as_seen(
        self, scene: Scene, i: int, plan: PickPlan, zones: list[DropZone], target: Target | None
    ) -> tuple[Load, PlacePlan]:
        """In the air, an object shows what the pile hid of it, and how it has swung. Plan again if that matters."""
        if self._config.has_wrist_camera:
            return plan.load, plan.place
        aloft, flange = self._cell.glance(), self._mover.flange
        load = seen_aloft(plan.load, scene.frame, aloft, flange)
        if target:
            target.note_lift(aloft, flange @ invert(load.T_base_flange))
        has_strays = self._note_upset(scene, i, aloft, transform(flange, load.points))
        if load is plan.load and not has_strays:
            return load, plan.place
        obstacles = self._around.obstacles
        try:
            load = self._raised(load, scene.frame, has_grown=load.held is not plan.load.held)
            return load, self._placer.plan(self._cell.joints(), load, obstacles, zones)
        except (PlanningError, ZoneFullError):
            if has_strays or load.held is not plan.load.held:
                raise
        # It has only turned, so the first place still has room. The way there must suit it as it now hangs.
        return load, self._placer.with_load(plan.place, self._cell.joints(), load)

    def _raised(self, load: Load, look: Frame, has_grown: bool) -> Load:
        """Rise clear. What was larger than its mask may trail on in the pile, so look again until no more shows."""
        self._mover.rise(load, self._around.obstacles)
        for _ in range(MAX_RISES if has_grown else 0):
            seen = seen_aloft(load, look, self._cell.glance(), self._mover.flange)
            if seen.held is load.held:
                break
            self._mover.rise(load := seen, self._around.obstacles)
        return load

    def _note_upset(self, scene: Scene, i: int, now: Frame, held: Array) -> bool:
        """If the pile has shifted, wait for it to rest, and keep clear of it as it then lies. True if it takes up
        new space."""
        if not is_upset(scene, i, now, held):
            return False
        points = strays(scene.frame, at_rest(self._cell, now), held)
        self._around.see_also(points, now.T_scene_camera[:3, 3])
        return bool(len(points))

    def _set_down(self, load: Load, place: PlacePlan, is_target: bool, task: Task) -> Fault | None:
        """What stops the descent early may be in the zone, or the object hanging low. Another place tells which."""
        for _ in range(MAX_PLACINGS):
            is_down = self._mover.lower(place)
            if not self._mover.is_holding():
                return Fault.DROPPED
            if is_down:
                self._mover.touch_down(load, place)
            flange = self._mover.flange
            self._around.add(transform(flange, load.points))
            if is_down:
                self.last_placed = transform(flange @ invert(load.T_base_flange), load.held.seen)
                if not (is_target or self._config.has_wrist_camera):
                    task.early_look = self._cell.begin_look()
                self._mover.let_go(load, place)
                return None
            self._on_step(Step(Phase.CHECK, "the descent met something; trying another place"))
            self._mover.rise(load, self._around.obstacles)
            place = self._placer.plan(
                self._cell.joints(), load, self._around.obstacles, self.zones(is_target), flange[2, 3]
            )
            if fault := self._mover.carry(place):
                return fault
        raise ZoneFullError()

    def zones(self, for_target: bool) -> list[DropZone]:
        return [zone for zone in self._config.drop_zones if (zone.use == "delivery") == for_target]
