import json
from contextlib import nullcontext, suppress
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import CAMERA, box, on_table, photograph, regrad, report_of, tower_and_neighbour

from regrad import Frame, Grasp, Perceiver, Scene, SceneObject
from regrad.bench import closed_loop
from regrad.bench.trials import Setup
from regrad.core.errors import Outcome, TaskError
from regrad.core.graph import SupportGraph
from regrad.core.methods import Methods
from regrad.core.poses import UP, from_rpy, gap_between, invert, make_pose, shifted, transform
from regrad.motion.collision import CollisionModel, Situation
from regrad.motion.embedded import EmbeddedPlanner
from regrad.motion.kinematics import Kinematics
from regrad.motion.obstacles import Obstacles
from regrad.motion.planner import PlanningError
from regrad.picking.aloft import seen_aloft
from regrad.picking.cell import Phase
from regrad.picking.choice import EdgeMemory, Failures, next_objects, options
from regrad.picking.delivery import has_company, has_left, sticks_out
from regrad.picking.early_look import brought_up_to_date
from regrad.picking.held import HeldObject
from regrad.picking.mover import Fault
from regrad.picking.moves import Moves
from regrad.picking.passengers import passengers
from regrad.picking.picker import Picker
from regrad.picking.place_plan import Load
from regrad.picking.resting import Rester
from regrad.picking.target import Target
from regrad.picking.task import Task
from regrad.picking.trial_lift import RISE, Companion, Trials
from regrad.robots.cell import CellFile, DropZone
from regrad.sim.cell import SimCell
from regrad.sim.objects.textures import plain
from regrad.sim.referee import Referee
from regrad.sim.scenario import Scenario
from regrad.sim.workcell import TICK, Workcell

X = 0.5
ON_BOTTOM = np.array([X, -0.07, 0.05])


class Run:
    def __init__(self, config, layout, on_step=None, camera_error=(0, 0, 0)):
        self.workcell = Workcell(config, Scenario(layout, shifted(config.calibration.pose, camera_error), target=1))
        self.referee, self.world = Referee(self.workcell), self.workcell.world
        self.perceiver = Perceiver(config.gripper.model, config.workspace)
        cell = SimCell(self.workcell, self.perceiver.perceive)
        self.picker = Picker(config, cell, lambda step: on_step and on_step(self, step))


def one_box(y=0.0):
    return box((0.05, 0.05, 0.08), (X, y, 0.04))


def test_a_retrieval_moves_only_what_is_on_the_target_gently_and_within_the_limits(config):
    run, speeds, heights = Run(config, tower_and_neighbour(X)), [], []

    def watch():
        speeds.append(np.abs(run.workcell.joint_speeds) / config.robot.max_speeds)
        heights.append([run.world.outline(n)[:, 2].min() for n in run.world.bodies])

    run.workcell.observers.append(watch)
    report = run.picker.retrieve(ON_BOTTOM)
    assert (report.outcome, report.attempts) == (Outcome.SUCCESS, 3)
    assert (run.referee.in_zone("delivery"), run.referee.in_zone("aside")) == ({1}, {2, 3})
    assert run.referee.disturbed == run.referee.collisions == set()
    assert np.max(speeds) < config.arm.speed
    before, after = np.array(heights[:-1]), np.array(heights[1:])
    landings = ((before - after) / TICK)[(before >= 0.0005) & (after < 0.0005)]
    assert len(landings) >= 3
    assert landings.max() < 0.15  # a fall of 1 mm ends at 0.14 m/s


@pytest.mark.parametrize(
    ("cell", "hand"), [("sim_wrist", None), ("sim", "parallel"), ("sim", "thk_trx_s"), ("sim_m10ia", "robotiq_2f85")]
)
def test_other_arms_hands_and_a_wrist_camera_retrieve_too(cell, hand):
    config = CellFile.load(cell, hand)
    x = config.workspace.centre[0]
    run = Run(config, on_table(box((0.06, 0.18, 0.05), (x, 0, 0.025)), box((0.045, 0.045, 0.07), (x, 0.02, 0.085))))
    assert run.picker.retrieve(np.array([x, -0.07, 0.05])).outcome == Outcome.SUCCESS
    assert (run.referee.in_zone("delivery"), run.referee.in_zone("aside")) == ({1}, {2})
    assert run.referee.disturbed == run.referee.collisions == set()


@pytest.mark.parametrize("trial_lifts", [True, False])
def test_a_trial_lift_finds_a_load_that_the_graph_missed(config, trial_lifts):
    layout = on_table(
        box((0.05, 0.2, 0.05), (X, 0, 0.025)),
        box((0.14, 0.04, 0.03), (X + 0.05, 0.07, 0.065)),
        box((0.05, 0.05, 0.05), (X + 0.11, 0.07, 0.025)),
    )
    run = Run(config.changed("safety", trial_lifts=trial_lifts), layout)
    run.perceiver.relation_model = SimpleNamespace(relate=lambda cloud: SupportGraph({}))
    run.picker.retrieve(ON_BOTTOM)
    assert run.referee.disturbed == (set() if trial_lifts else {2})
    assert not trial_lifts or (run.referee.in_zone("delivery"), run.referee.in_zone("aside")) == ({1}, {2})


def test_a_part_of_the_held_object_goes_along_unless_one_of_them_is_the_target():
    scene, trials = Scene(None, None, None, (), SupportGraph({})), Trials()
    moved = [Companion(2, may_be_part=True), Companion(3, may_be_part=True), Companion(4, may_be_part=False)]
    assert [trials.objections(scene, 1, moved, target=3) for _ in range(2)] == [[3, 4], [3, 4]]
    assert [trials.objections(scene, 5, moved[:1], target=5) for _ in range(2)] == [[2], []]
    assert trials.edges == {(4, 1): 1.0}


def seen_with_true_masks(config, *objects):
    frame, labels = photograph(replace(on_table(), objects=objects), config.calibration.pose)
    return Perceiver(workspace=config.workspace).perceive(frame, labels)


def test_a_target_that_stays_behind_and_sinks_is_not_taken_for_delivered(config):
    low = box((0.05, 0.2, 0.06), (X, 0, 0.03))
    before, target = seen_with_true_masks(config, low), Target(np.array([X, -0.07, 0.06]))
    target.follow(before)
    sunk = seen_with_true_masks(config, (low[0], shifted(low[1], (0, 0, -0.015))))
    for rise, is_left in ((RISE, False), (0, True)):
        target.note_trial_lift(
            before.frame, seen_with_true_masks(config, (low[0], shifted(low[1], (0, 0, rise)))).frame, RISE
        )
        assert target.is_still_there(sunk) == is_left


@pytest.mark.parametrize(("rise", "is_left"), [(0.12, False), (0, True)])
def test_a_nudged_target_is_not_taken_for_delivered_if_it_was_seen_not_to_rise_with_the_hand(config, rise, is_left):
    body, pose = box((0.05, 0.05, 0.06), (X, 0, 0.03))

    def seen(z):
        return seen_with_true_masks(config, (replace(body, texture=plain((200, 40, 40))), shifted(pose, (0, 0, z))))

    target = Target(np.array([X, 0, 0.06]))
    target.follow(seen(0))
    target.note_lift(seen(rise).frame, make_pose((0, 0, 0.12)))
    assert target.is_still_there(seen(0.012)) == is_left


def test_a_target_that_was_not_seen_in_the_hand_and_turns_up_elsewhere_is_doubted(config):
    body, pose = box((0.05, 0.05, 0.06), (X, 0, 0.03))
    body, lift = replace(body, texture=plain((200, 40, 40))), make_pose((0, 0, 0.12))
    target = Target(np.array([X, 0, 0.06]))
    target.follow(seen_with_true_masks(config, (body, pose)))
    fallen, other = (
        seen_with_true_masks(config, (one, shifted(pose, (0, 0.12, 0))))
        for one in (body, replace(body, texture=plain((40, 40, 200))))
    )
    target.note_lift(fallen.frame, lift)
    assert (target.is_still_there(fallen), target.may_have_fallen(fallen), target.may_have_fallen(other)) == (0, 1, 0)
    target.note_lift(seen_with_true_masks(config, (body, lift @ pose)).frame, lift)
    assert not target.may_have_fallen(fallen)
    target.note_lift(fallen.frame, lift)  # it rode on what the hand held, and fell off on the way
    assert target.may_have_fallen(fallen)


def test_a_target_that_left_with_another_pick_is_not_found_again_in_what_lay_under_it(config):
    def slab(height):
        body, pose = box((0.05, 0.05, height), (X, 0, height / 2))
        return replace(body, texture=plain((150, 150, 150))), pose

    (body, pose), lift, target = slab(0.04), make_pose((0, 0, 0.12)), Target(np.array([X, 0, 0.04]))
    target.follow(seen_with_true_masks(config, (body, pose)))
    target.note_lift(seen_with_true_masks(config, (body, lift @ pose)).frame, lift)
    with pytest.raises(TaskError, match="surely"):
        target.follow(seen_with_true_masks(config, slab(0.03)))


def test_a_target_that_stays_between_the_open_fingers_is_no_success(config):
    def wedge(run, step):
        if step.phase == Phase.PLACE:
            run.is_placed = True
        if step.phase == Phase.LOOK and hasattr(run, "is_placed"):
            flange = run.workcell.robot.link_pose(config.robot.arm.flange)
            run.world.actors[1].kinematic = True
            run.world.place(1, flange @ invert(config.robot.flange_pose(np.eye(4), 0.05)) @ make_pose((0, 0, 0.03)))

    report = Run(config, on_table(one_box()), wedge).picker.retrieve(np.array([X, 0, 0.08]))
    assert (report.outcome, "stayed on the hand" in report.message) == (Outcome.HAND_NOT_EMPTY, True)


@pytest.mark.parametrize(("rolls_to", "outcome"), [((0.62, -0.4), Outcome.SUCCESS), ((0.7, -0.2), Outcome.TARGET_LOST)])
def test_a_target_that_rolls_out_of_its_zone_is_no_success(config, rolls_to, outcome):
    def roll(run, step):
        def once_the_hand_has_gone():
            if run.workcell.fingers.gap > 0.06 and run.picker._mover.flange[2, 3] > 0.4:
                run.world.place(1, make_pose((*rolls_to, 0.04)))

        if step.phase == Phase.PLACE:
            run.workcell.observers.append(once_the_hand_has_gone)

    run = Run(config, on_table(one_box()), roll)
    assert run.picker.retrieve(np.array([X, 0, 0.08])).outcome == outcome
    assert run.referee.is_retrieved == (outcome == Outcome.SUCCESS)


def test_a_target_that_still_rolls_at_the_last_look_is_watched_until_it_rests(config):
    def roll():
        if (y := run.world.position(1)[1]) < -0.2:
            run.world.place(1, make_pose((0.62, y + 0.001, 0.04)))

    def on_step(run, step):
        if step.phase == Phase.LOOK and run.referee.is_retrieved:
            run.workcell.observers.append(roll)
        elif step.phase == Phase.PLACE:
            look = run.picker._cell.look
            run.picker._cell.look = lambda *given: run.world.place(1, make_pose((0.62, -0.4, 0.04))) or look(*given)

    run = Run(config, on_table(one_box()), on_step)
    outcome = run.picker.retrieve(np.array([X, 0, 0.08])).outcome
    assert (outcome, run.referee.is_retrieved) == (Outcome.TARGET_LOST, False)


@pytest.mark.parametrize("is_place_taken", [False, True])
def test_an_object_with_no_way_to_a_zone_goes_back_unless_its_place_is_taken(config, monkeypatch, is_place_taken):
    def no_way(*_):
        if is_place_taken:
            run.world.add_fixture(*box((0.1, 0.1, 0.03), (X, 0, 0.015)))
        raise PlanningError("no free path was found")

    run = Run(config, on_table(one_box()))
    monkeypatch.setattr(run.picker._handler, "_as_seen", no_way)
    outcome = run.picker.clear(max_attempts=1).outcome
    assert outcome == (Outcome.UNREACHABLE if is_place_taken else Outcome.GRASP_FAILED)
    assert (run.picker._mover.is_holding(), run.referee.disturbed) == (is_place_taken, set())


def test_the_shoulder_does_not_swing_into_what_rolled_out_of_the_pile_during_the_lift(config):
    def roll():
        if run.world.position(1)[2] > 0.06 and run.world.position(2)[0] > 0.2:
            run.world.place(2, make_pose(run.world.position(2) - (0.002, 0, 0)))

    zones = (config.drop_zones[1], config.drop_zones[2])
    layout = on_table(one_box(-0.15), box((0.12, 0.12, 0.14), (X, 0, 0.07)))
    run = Run(config.model_copy(update={"drop_zones": zones}), layout)
    run.workcell.observers.append(roll)
    run.picker.clear(max_attempts=1)
    assert (run.world.position(2)[0], run.referee.collisions) == (pytest.approx(0.2, abs=0.01), set())


def test_fingers_that_closed_further_than_planned_stop_short_of_the_table(config):
    run = Run(config, on_table(box((0.068, 0.068, 0.025), (X, 0, 0.0125))))
    mover, plan = run.picker._mover, run.picker.choose(run.picker.look(Task()), Task())[1]
    run.world.place(1, make_pose((-0.5, 0, 0.0125)))
    for motion in (plan.reach, plan.approach, plan.lift, plan.place.carry):
        mover._run(motion)
    mover.open(0.02)
    mover.lower(plan.place)
    mover.touch_down(plan.load, plan.place)
    assert (run.referee.collisions, mover._shortfall(mover.flange, 0.02)) == (set(), pytest.approx(0, abs=0.001))


def test_an_object_that_slips_out_as_it_touches_down_does_not_let_the_fingers_onto_the_table(config):
    def slip():
        if run.referee._held and run.world.position(1)[1] > 0.3 and run.world.position(1)[2] < 0.016:
            run.world.place(1, make_pose((0.3, -0.5, 0.0125)))

    run = Run(config, on_table(box((0.068, 0.068, 0.025), (X, 0.2, 0.0125))))
    run.workcell.observers.append(slip)
    assert (run.picker.clear().outcome, run.referee.collisions) == (Outcome.SUCCESS, set())
    assert run.world.position(1)[1] == pytest.approx(-0.5, abs=0.01)


def test_the_pile_is_perceived_while_the_arm_is_at_the_drop_zone(config):
    def perceive(*given, **options):
        is_away.append(not config.workspace.contains(mover.flange[:3, 3]) and mover.is_holding())
        return run.perceiver.perceive(*given, **options)

    run, is_away = Run(config, on_table(one_box(-0.05), one_box(0.05))), []
    mover, run.picker._cell._eyes._perceive = run.picker._mover, perceive
    assert (run.picker.clear().outcome, run.referee.in_zone()) == (Outcome.SUCCESS, {1, 2})
    assert is_away == [False, True, True]


@pytest.mark.parametrize(
    ("ys", "hidden", "holds"),
    [((0, 0.1), 0, True), ((0, 0.1, 0.45), 0, True), ((0, 0.12), 0, False), ((0,), 0, False), ((0, 0.1), 2, False)],
)
def test_an_early_look_counts_only_if_it_saw_the_whole_workspace_as_it_now_is(config, ys, hidden, holds):
    frame, labels = photograph(on_table(one_box(0), one_box(0.1)), config.calibration.pose)
    frame = Frame(frame.color, frame.depth * ((labels != hidden) | (hidden == 0)), CAMERA, frame.T_base_camera)
    early, now = Perceiver(workspace=config.workspace).perceive(frame, labels), seen_boxes(config, *ys)
    scene = brought_up_to_date(early, now, config.workspace)
    assert bool(scene) == holds
    assert not holds or (scene.ids == [1, 2] and np.array_equal(scene.frame.depth, now.depth))


def seen_boxes(config, *ys):
    return photograph(on_table(*map(one_box, ys)), config.calibration.pose)[0]


@pytest.mark.parametrize(("ys", "is_gone"), [((-0.38,), False), ((-0.335,), True), ((), True)])
def test_a_target_is_in_its_zone_only_if_well_inside_even_when_its_place_is_half_out_of_view(config, ys, is_gone):
    before, after = seen_boxes(config), seen_boxes(config, *ys)
    placed = np.linspace((X, -0.44, 0.08), (X, -0.9, 0.08), 100)
    assert 0.1 < (after.pixels_of(placed) >= 0).mean() < 0.6
    cell = SimpleNamespace(pause=lambda _: None, glance=lambda: after)
    assert has_left(cell, placed, config.drop_zones[-1:], before, after) == is_gone


@pytest.mark.parametrize(
    ("seen_at", "let_go_at", "is_two"),
    [((0.4, 0.6), (0.4,), True), ((0.4, 0.6), (0.4, 0.6), False), ((0.6,), (0.4,), False), ((), (0.4,), False)],
)
def test_a_target_that_has_toppled_or_shows_as_two_patches_is_still_alone(config, seen_at, let_go_at, is_two):
    def seen(xs):
        return photograph(on_table(*(box((0.05, 0.05, 0.08), (x, -0.38, 0.04)) for x in xs)), config.calibration.pose)

    frame, labels = seen(let_go_at)
    assert has_company(frame.points[labels > 0], config.drop_zones[-1:], seen(())[0], seen(seen_at)[0]) == is_two


@pytest.mark.parametrize(("y", "is_out"), [(-0.31, True), (-0.43, False), (-0.2, False)])
def test_a_long_target_with_only_its_end_in_the_zone_sticks_out(config, y, is_out):
    layouts = on_table(), on_table(box((0.04, 0.2, 0.04), (0.55, y, 0.02)))
    before, after = (photograph(layout, config.calibration.pose)[0] for layout in layouts)
    assert sticks_out(config.drop_zones[-1:], before, after) == is_out


@pytest.mark.parametrize("when", ["setting", "delivering"])
def test_a_delivery_is_no_success_if_something_else_has_got_into_the_zone(config, when):
    def roll(run, step):
        if step.message.startswith(when):
            run.world.place(3, make_pose((0.62, -0.38, 0.04)))

    layout = on_table(box((0.06, 0.18, 0.05), (X, 0, 0.025)), box((0.045, 0.045, 0.07), (X, 0.02, 0.085)), one_box(0.2))
    run = Run(config, layout, roll)
    assert (run.picker.retrieve(ON_BOTTOM).outcome, run.referee.in_zone("delivery")) == (Outcome.SECOND_OBJECT, {1, 3})


@pytest.mark.parametrize(("tilt", "height", "snags"), [(0.3, 0.002, False), (0.0, 0.007, True)])
def test_closing_fingers_keep_off_the_table_when_tilted_or_when_the_object_gives_way(config, tilt, height, snags):
    run, kinematics = Run(config, on_table()), Kinematics(config.robot)
    mover, turn = run.picker._mover, from_rpy((X, 0, 0), (np.pi + tilt, 0, 0))
    flange = config.robot.flange_pose(turn, 0.076)
    flange[2, 3] += mover._shortfall(flange, 0.085) + height
    joints = kinematics.solutions(flange, np.array(config.look_poses[0]))[0]
    hand = {config.robot.gripper.joint: run.workcell.fingers.position}
    run.workcell.robot.put(dict(zip(config.robot.joint_names, joints, strict=True)) | hand)
    grip = mover._cell.grip
    mover._cell.grip = lambda gap: grip(gap + 0.005 * (snags and gap > 0))
    near = SimpleNamespace(situation=Situation(Obstacles.empty(0, *config.extent(0.3)), 0.085, is_contact=True))
    mover._close(SimpleNamespace(load=SimpleNamespace(grasp=Grasp(turn, 0.085, 0.076, 1)), approach=near))
    assert (run.referee.collisions, run.workcell.fingers.gap) == (set(), pytest.approx(0, abs=0.002))


def test_a_hand_on_its_side_keeps_its_tips_off_the_table_at_every_gap_of_the_stroke():
    config = CellFile.load("sim_m10ia")
    run, robot = Run(config, on_table()), config.robot
    links = [link for link in robot.gripper_model.links if link.shapes]
    flange = from_rpy((X, 0, 0.1), (0, np.arccos(-0.38), np.pi))
    run.picker._mover._cell = SimpleNamespace(gap=lambda: 0.004)
    for turn in (0, np.pi):
        for gap in np.arange(0.01, 0.1, 0.001):
            pose = flange @ from_rpy((0, 0, 0), (0, 0, turn))
            poses = robot.link_poses(np.zeros(6), gap)
            onto = pose @ np.linalg.inv(poses[robot.arm.flange])
            lowest = min(transform(onto @ poses[link.name], np.vstack(link.shapes))[:, 2].min() for link in links)
            assert lowest + run.picker._mover._shortfall(pose, gap) > config.table_height


def test_the_arm_gets_out_of_a_column_at_the_edge_of_its_reach(config):
    moves = Run(config, on_table()).picker._moves
    start = moves.kinematics.solutions(from_rpy((0.52, 0.68, 0.2), (np.pi, 0, 0)), np.array(config.look_poses[0]))[0]
    empty, escapes = Obstacles.empty(0, *config.extent(0.3)), 0
    for top in np.arange(0.06, 0.3, 0.01):
        situation = Situation(empty.with_solid(np.mgrid[0.4:0.6:2j, 0.6:0.8:2j, 0:top:2j].reshape(3, -1).T), 0.08)
        with suppress(PlanningError):
            assert not moves.model.first_hit(moves.escape(start, situation).end, situation)
            escapes += 1
            moves.rise(start, situation)
            escapes -= 1
    assert escapes > 0


def test_no_posture_is_chosen_in_which_the_opened_hand_would_meet_the_arm(config):
    moves, folded = Run(config, on_table()).picker._moves, np.array([-0.697, -0.708, 1.169, -0.667, -2.732, 0.524])
    closed = Situation(Obstacles.empty(0, *config.extent(0.3)), 0.0)
    assert [moves.model.first_hit(folded, replace(closed, gap=gap)) for gap in (0.0, 0.085)] == [None, "itself"]
    with pytest.raises(PlanningError, match="itself"):
        moves.postures([moves.kinematics.flange(folded)], folded, closed)


@pytest.mark.parametrize("is_upper_arm_inside", [False, True])
def test_a_task_can_start_where_the_arm_cannot_rise_over_the_workspace(config, is_upper_arm_inside):
    run, kinematics = Run(config, on_table(one_box(0.2))), Kinematics(config.robot)
    far = kinematics.solutions(from_rpy((0.74, -0.15, 0.3), (np.pi, 0, 0)), np.array(config.look_poses[0]))[0]
    far = (-0.821, -0.725, 0.973, -1.166, -1.757, -1.601) if is_upper_arm_inside else far
    hand = {config.robot.gripper.joint: run.workcell.fingers.position}
    run.workcell.robot.put(dict(zip(config.robot.joint_names, far, strict=True)) | hand)
    with pytest.raises(PlanningError):
        run.picker.look(Task())
    assert (run.picker.clear().outcome, run.referee.collisions) == (Outcome.SUCCESS, set())


@pytest.mark.parametrize(("aside", "is_checked"), [(0.0, False), (0.02, True)])
def test_the_way_back_is_checked_against_the_pile_unless_it_is_the_way_in(config, aside, is_checked):
    run = Run(config, on_table(one_box()))
    mover, moves, plan = run.picker._mover, run.picker._moves, run.picker.choose(run.picker.look(Task()), Task())[1]
    mover._run(plan.reach)
    mover._run(moves.line(plan.reach.end, aside * plan.load.grasp.pose[:3, 0] + 1e-3 * UP, 0.1, plan.reach.situation))
    buried = replace(
        plan.approach.situation, obstacles=run.picker._around.obstacles.with_solid(config.workspace.corners)
    )
    with pytest.raises(PlanningError, match="the pile") if is_checked else nullcontext():
        mover._back_out(replace(plan, approach=replace(plan.approach, situation=buried)), Fault.BUMPED)


def test_a_load_that_hangs_lower_than_planned_is_carried_higher(config):
    run = Run(config.changed("safety", carry_height=0.0), on_table(one_box()))
    picker = run.picker
    plan = picker.choose(picker.look(Task()), Task())[1]
    low = replace(plan.load, held=replace(plan.load.held, points=plan.load.held.points - 0.12 * UP))
    start = picker._moves.line(plan.lift.end, 0.15 * UP, 0.1, plan.lift.situation).end
    carry = picker._handler._placer.with_load(plan.place, start, low).carry
    hits = [
        picker._moves.model.first_hit(one.trajectory.positions, carry.situation) for one in (plan.place.carry, carry)
    ]
    assert (bool(hits[0]), hits[1]) == (True, None)


@pytest.mark.parametrize(("carry_height", "seen_length"), [(0.0, 0.26), (0.3, 0.05)])
def test_a_long_object_that_hangs_from_its_end_clears_the_table_though_only_that_end_was_seen(
    config, carry_height, seen_length
):
    config = config.changed("safety", carry_height=carry_height)
    run = Run(config, on_table(box((0.04, seen_length, 0.04), (X, 0.025 - seen_length / 2, 0.02))))
    picker, grasp = run.picker, Grasp(from_rpy((X, 0, 0.02), (np.pi, 0, np.pi / 2)), 0.07, 0.04, 1)
    scene = picker.look(Task())
    held = HeldObject.of(scene, scene.ids[0], 0, scene.ids[1:])
    plan = picker._planner.plan(run.workcell.joints, grasp, held, picker._around.obstacles, config.drop_zones)
    onward = invert(plan.load.T_base_flange) @ grasp.pose
    heights = [(picker._moves.kinematics.flange(q) @ onward)[2, 3] for q in plan.place.carry.trajectory.positions]
    assert min(heights) > 0.24


def test_an_object_that_outgrows_its_mask_is_raised_until_all_of_it_has_shown(config):
    config = config.changed("safety", carry_height=0.0)
    run, ends = Run(config, on_table(box((0.04, 0.24, 0.04), (X, -0.1, 0.02)))), []
    handler, scene = run.picker._handler, run.picker.look(Task())
    end = HeldObject.of(replace(scene, instances=(scene.instances > 0) * (scene.frame.points[..., 1] > -0.02)), 1, 0)
    load = Load(end, Grasp(make_pose((X, 0, 0.02)), 0.07, 0.04, 1), run.picker._mover.flange)
    shown = iter([-0.08, -0.15, -0.22, -0.22])

    def glance():
        frame, is_shown = scene.frame, scene.frame.points[..., 1] > next(shown)
        depth = np.where(is_shown & (scene.instances > 0), frame.depth - 0.02, frame.depth)
        return Frame(frame.color, depth, frame.intrinsics, frame.T_scene_camera)

    handler._cell = SimpleNamespace(glance=glance)
    handler._mover = SimpleNamespace(flange=load.T_base_flange, rise=lambda load, _: ends.append(load.held.points))
    handler._raised(load, scene.frame, has_grown=True)
    assert [points[:, 1].min() for points in ends[1:]] == pytest.approx([-0.08, -0.15, -0.22], abs=0.02)


def test_an_object_in_the_air_shows_its_swing_and_its_hidden_end(config):
    body, pose = box((0.06, 0.24, 0.06), (X, 0, 0.03))
    scene, grasp = seen_with_true_masks(config, (body, pose)), Grasp(pose, 0.08, 0.06, 1)
    load, lifted = Load(HeldObject.of(scene, 1, 0), grasp, pose), shifted(pose, (0, 0, 0.15))

    def aloft(load, swing):
        return seen_aloft(load, scene.frame, seen_with_true_masks(config, (body, lifted @ swing)).frame, lifted)

    assert aloft(load, np.eye(4)) is load
    swing = from_rpy((0, 0, 0), (0.25, 0, 0))
    assert gap_between(invert(aloft(load, swing).T_base_flange) @ pose, swing) == pytest.approx((0, 0), abs=0.03)
    half = HeldObject.of(replace(scene, instances=scene.instances * (scene.frame.points[..., 1] < 0.02)), 1, 0)
    assert half.points[:, 1].max() < 0.05
    assert aloft(replace(load, held=half), np.eye(4)).held.points[:, 1].max() > 0.11


def test_a_tilted_box_is_turned_flat_to_be_set_down(config):
    body, pose = box((0.12, 0.07, 0.04), (X, 0, 0.08), (0.3, 0.4, 0.5))
    held = HeldObject.of(seen_with_true_masks(config, (body, pose)), 1, 0)
    best = Rester()(held, np.array([[X, 0, 0.3]]), 0)[0]
    assert np.abs(best.turn @ pose[:3, :3])[2, 2] > np.cos(np.radians(7))
    assert (held.seen @ best.turn[2]).min() - best.depth == pytest.approx(pose[:3, 3] @ best.turn[2] - 0.02, abs=0.012)


def test_a_tall_piles_shadow_does_not_trap_the_arm(config):
    run = Run(config, on_table(box((0.06, 0.16, 0.3), (0.33, 0, 0.15))))
    frame, model = run.picker.look(Task()).frame, CollisionModel(Kinematics(config.robot))
    obstacles = run.picker._around.obstacles
    assert not model.first_hit(run.workcell.joints, Situation(obstacles, 0.085))
    assert model.first_hit(run.workcell.joints, Situation(obstacles.with_frame(frame, config.workspace), 0.085))


def test_a_neighbour_that_blocks_the_hand_is_offered_but_never_the_targets_support():
    grasps = (Grasp(np.eye(4), 0.06, 0.04, 0.9),)
    objects = (SceneObject(1, blockers={2: 0.5, 3: 0.5}), *(SceneObject(i, grasps) for i in (2, 3, 4)))
    scene = Scene(None, None, None, objects, SupportGraph({(1, 3): 0.9}))
    assert [(choice.object_id, choice.in_way_of) for choice in options(scene, 1, Failures())] == [(2, 1)]


def test_a_second_object_that_left_the_pile_is_noticed(config):
    def seen(*objects):
        frame, labels = photograph(on_table(*objects), config.calibration.pose)
        return Perceiver(workspace=config.workspace).perceive(frame, labels)

    apart, picked, beside = one_box(-0.2), one_box(), one_box(0.052)
    before = seen(apart, picked, beside)
    assert (passengers(before, seen(apart), 2), passengers(before, seen(apart, beside), 2)) == ([3], [])


@pytest.mark.parametrize("strays", [np.s_[-1, :40:8], np.s_[-9:-7, :40]])
def test_stray_pixels_do_not_lower_an_objects_underside(config, strays):
    frame, labels = photograph(tower_and_neighbour(X), config.calibration.pose)
    labels[strays] = 3
    scene = Perceiver(workspace=config.workspace).perceive(frame, labels)
    assert HeldObject.of(scene, 3, 0).bottom == pytest.approx(0.09, abs=0.004)


@pytest.mark.parametrize(("tilt", "rise"), [(0, 0.06), (60, 0.03), (100, 0)])
def test_the_hand_does_not_withdraw_towards_the_table(config, tilt, rise):
    model = CollisionModel(Kinematics(config.robot))
    flange = config.robot.flange_pose(from_rpy((X, 0, 0.05), (np.pi - np.radians(tilt), 0, 0)), 0)
    shift = Moves(None, model).withdrawal(flange)
    assert shift == pytest.approx([0, 0.06 * np.sin(np.radians(tilt)), rise])


def test_a_target_that_shifts_after_a_merged_mask_is_not_swapped_for_its_neighbour(config):
    def seen(height, is_merged=False):
        body, pose = box((0.05, 0.05, height), (X, 0, height / 2))
        layout = on_table((replace(body, texture=plain((200, 40, 40))), pose), one_box(0.06))
        frame, labels = photograph(layout, config.calibration.pose)
        return Perceiver(workspace=config.workspace).perceive(frame, 2 * (labels > 0) if is_merged else labels)

    target, ids, doubts = Target(np.array([X, 0, 0.08])), [], []
    for scene in (seen(0.08), seen(0.08, is_merged=True), seen(0.07)):
        target.follow(scene)
        ids.append(target.id)
        doubts.append(target.may_have_fallen(seen_with_true_masks(config)))
    assert (ids, doubts) == ([1, 2, 1], [False, True, False])


@pytest.mark.parametrize(("color", "shift", "is_lost"), [(200, 0, True), (40, 0.02, True), (200, 0.02, False)])
def test_what_keeps_the_id_of_a_target_that_has_left_must_have_moved_and_look_like_it(config, color, shift, is_lost):
    def seen(*objects):
        frame, labels = photograph(on_table(*objects), config.calibration.pose)
        return Perceiver(workspace=config.workspace).perceive(frame, labels > 0)

    def painted(y, red):
        body, pose = one_box(y)
        return replace(body, texture=plain((red, 40, 40))), pose

    target = Target(np.array([X, 0, 0.08]))
    target.follow(seen(painted(0, 200), painted(0.06, color)))
    with pytest.raises(TaskError, match="surely") if is_lost else nullcontext():
        target.follow(seen(painted(0.06 + shift, color)))


@pytest.mark.parametrize(
    ("color", "removed", "is_lost"), [(200, None, True), (200, 2, False), (40, None, False), (40, 1, True)]
)
def test_a_moved_target_is_doubted_if_its_like_has_left_too_or_its_mask_was_picked(config, color, removed, is_lost):
    def seen(*objects):
        painted = [(replace(one_box()[0], texture=plain((red, 40, 40))), one_box(y)[1]) for y, red in objects]
        frame, labels = photograph(on_table(*painted), config.calibration.pose)
        return Perceiver(workspace=config.workspace).perceive(frame, labels)

    target = Target(np.array([X, 0, 0.08]))
    target.follow(seen((0, 200), (0.14, color)))
    if removed:
        target.note_removal(removed)
    with pytest.raises(TaskError, match="surely") if is_lost else nullcontext():
        target.follow(seen((0.07, 200)))


def test_a_target_that_moves_within_a_shared_mask_is_followed_to_the_part_that_moved(config):
    def seen(y, ids):
        bodies = box((0.03, 0.03, 0.04), (X, y, 0.02)), box((0.07, 0.07, 0.07), (X, 0, 0.035))
        layout = on_table(*((replace(body, texture=plain((30, 30, 30))), pose) for body, pose in bodies))
        frame, labels = photograph(layout, config.calibration.pose)
        return Perceiver(workspace=config.workspace).perceive(frame, np.array(ids)[labels])

    target = Target(np.array([X, -0.055, 0.04]))
    for scene in (seen(-0.055, (0, 1, 1)), seen(-0.1, (0, 1, 1)), seen(-0.1, (0, 2, 1))):
        target.follow(scene)
    assert target.id == 2


def test_a_nudged_target_whose_mask_splits_is_not_swapped_for_the_part_that_keeps_its_id(config):
    def seen(height, y, ids):
        bodies = box((0.05, 0.05, height), (X, 0, height / 2)), one_box(y)
        layout = on_table(*((replace(body, texture=plain((30, 30, 30))), pose) for body, pose in bodies))
        frame, labels = photograph(layout, config.calibration.pose)
        return Perceiver(workspace=config.workspace).perceive(frame, np.array(ids)[labels])

    target = Target(np.array([X, 0, 0.08]))
    target.follow(seen(0.08, 0.06, (0, 1, 1)))
    with pytest.raises(TaskError, match="surely"):
        target.follow(seen(0.076, 0.08, (0, 2, 1)))


def test_what_a_trial_lift_shows_to_go_along_is_planned_for(config, monkeypatch):
    def cut_in_two(table):
        is_bar = table.raised & (table.points[..., 2] > 0.01)
        return is_bar * (1 + (table.frame.points[..., 1] > -0.03))

    def lift(plan, taken_at, by=None):
        lengths.append(np.ptp(plan.load.held.seen[:, 1]))
        return real_lift(plan, taken_at, by)

    run, lengths = Run(config, on_table(box((0.04, 0.16, 0.04), (X, 0, 0.02)))), []
    run.perceiver.segmenter, real_lift = SimpleNamespace(segment=cut_in_two), run.picker._mover.lift
    monkeypatch.setattr(run.picker._mover, "lift", lift)
    run.picker.retrieve(np.array([X, 0.03, 0.04]))
    assert run.referee.is_retrieved
    assert (lengths[0], lengths[-1]) == pytest.approx((0.11, 0.16), abs=0.015)


def test_searches_that_fail_are_not_repeated_for_every_grasp(config):
    class Stuck(EmbeddedPlanner):
        def to_joints(self, *_):
            searches.append(1)
            raise PlanningError("no free path was found")

    searches, cell = [], Run(config, on_table(one_box())).picker._cell
    assert Picker(config, cell, make_planner=Stuck).preview(None).outcome == Outcome.UNREACHABLE
    assert 1 <= len(searches) <= 3


def test_a_hole_in_the_depth_beside_the_robot_is_still_an_obstacle(config):
    model, pose = CollisionModel(Kinematics(config.robot)), config.calibration.pose
    over = model.kinematics.solutions(from_rpy((X, -0.15, 0.4), (np.pi, 0, 0)), np.array(config.look_poses[0]))[0]
    frame, labels = photograph(on_table(box((0.08, 0.08, 0.1), (X, 0.08, 0.05))), pose)
    frame = Frame(None, frame.depth * (labels == 0), frame.intrinsics, pose)
    empty = Obstacles.empty(0, *config.extent(0.3))
    column, row = empty.cells(np.array([X + 0.04, 0.08]))
    assert empty.with_frame(frame, config.workspace, model.surface(over, 0.08)).heights[row, column] > 0.1


def test_something_close_to_the_lens_fails_a_look_and_not_a_glance(config):
    cell = Run(config, on_table()).picker._cell
    depth = cell.workcell.capture().depth
    near = Frame(None, np.full(depth.shape, 0.1), cell.glance().intrinsics, check_unit=False)
    cell.workcell.capture = lambda with_color: near
    assert np.median(cell.glance().depth) == pytest.approx(0.1)
    with pytest.raises(TaskError, match="another unit"):
        cell._eyes.see(near, cell.joints(), cell.gap())


def test_the_robots_own_pixels_make_no_obstacle_in_front_of_it(config):
    run = Run(config, on_table())
    assert run.picker.clear().outcome == Outcome.SUCCESS
    assert run.picker._around.obstacles.heights.max() == 0


def test_later_tasks_keep_clear_of_what_earlier_ones_set_down(config):
    run = Run(config, on_table(one_box(-0.1), one_box(0.1)))
    for y in (-0.1, 0.1):
        assert run.picker.retrieve(np.array([X, y, 0.08])).outcome == Outcome.SUCCESS
    assert run.referee.in_zone("delivery") == {1, 2}
    assert [run.world.position(n)[2] for n in (1, 2)] == pytest.approx([0.04, 0.04], abs=0.002)
    assert not run.referee.disturbed


def test_clearing_empties_the_workspace(config):
    run = Run(config, tower_and_neighbour(X))
    assert run.picker.clear().outcome == Outcome.SUCCESS
    assert (run.referee.in_zone("aside"), run.referee.disturbed) == ({1, 2, 3, 4}, set())


@pytest.mark.parametrize("target", [99, np.array([0.3, 0.25, 0.0]), np.full(3, np.nan)])
def test_an_unknown_target_moves_nothing(config, target):
    run = Run(config, on_table(one_box()))
    assert (run.picker.retrieve(target).outcome, run.workcell.time) == (Outcome.UNKNOWN_TARGET, 0)


def test_an_object_too_wide_for_the_hand_ends_with_that_reason(config):
    run = Run(config, on_table(box((0.06, 0.26, 0.04), (X, 0, 0.02)), box((0.12, 0.12, 0.11), (X, 0.04, 0.095))))
    report = run.picker.retrieve(np.array([X, -0.1, 0.04]))
    assert (report.outcome, report.attempts) == (Outcome.TOO_WIDE, 0)
    assert "rests on the target and is wider than the hand" in report.message


def test_one_lucky_look_does_not_clear_a_doubtful_edge():
    memory, objects = EdgeMemory(), (SceneObject(1), SceneObject(2))
    for edges in ({(1, 2): 0.6}, {(1, 2): 0.4}, {}):
        scene = memory.steadied(Scene(None, None, None, objects, SupportGraph(edges)))
        assert next_objects(scene, target=2) == [1]
    assert next_objects(memory.steadied(Scene(None, None, None, objects[1:], SupportGraph({}))), target=2) == [2]


def test_a_zone_without_room_is_reported_before_the_pick(config):
    tiny = DropZone(use="aside", min=(0.3, 0.4), max=(0.33, 0.43))
    run = Run(config.model_copy(update={"drop_zones": (tiny, config.drop_zones[-1])}), on_table(one_box()))
    assert (run.picker.clear().outcome, run.workcell.time) == (Outcome.ZONE_FULL, 0)


def test_a_table_that_is_not_where_the_cell_file_says_stops_everything(config):
    run = Run(config, on_table(one_box()), camera_error=(0, 0, -0.04))
    assert (run.picker.clear().outcome, run.workcell.time) == (Outcome.TABLE_MISMATCH, 0)


def test_a_target_that_is_taken_away_is_not_replaced_by_another(config):
    def take_away(run, step):
        if step.phase == Phase.PICK:
            run.world.place(1, box((1, 1, 1), (-0.5, 0, 0.04))[1])

    run = Run(config, on_table(one_box(), one_box(0.07)), take_away)
    report = run.picker.retrieve(np.array([X, 0, 0.08]))
    assert (report.outcome, report.moved, run.referee.in_zone()) == (Outcome.TARGET_LOST, (), set())


def test_another_object_under_a_merged_mask_is_set_aside_and_not_delivered(config):
    run = Run(config, on_table(box((0.15, 0.16, 0.02), (X, 0, 0.01)), box((0.05, 0.05, 0.08), (X, 0.03, 0.06))))
    segmenter = run.perceiver.segmenter
    run.perceiver.segmenter = SimpleNamespace(segment=lambda table: np.minimum(segmenter.segment(table), 1))
    report = run.picker.retrieve(np.array([X, -0.05, 0.02]))
    assert (run.referee.in_zone("delivery"), run.referee.in_zone("aside")) == (set(), {2})
    assert report.outcome != Outcome.SUCCESS


@pytest.mark.parametrize("has_sensor", [True, False])
def test_the_approach_stops_on_something_unseen(config, has_sensor):
    config, faults = config if has_sensor else config.changed("arm", wrench_topic=None), []

    def obstruct(run, step):
        if step.phase == Phase.PICK and not faults:
            run.world.add_fixture(*box((0.3, 0.3, 0.085), (X, 0, 0.0425)))
        if step.phase == Phase.RETRY:
            faults.append(step.message)

    Run(config, on_table(one_box()), obstruct).picker.clear(max_attempts=1)
    assert "met something" in faults[0]


@pytest.mark.parametrize(("motion", "y"), [("take", 0), ("carry", -0.25)])
def test_the_reach_and_the_carry_stop_on_something_unseen_and_keep_the_grip(config, monkeypatch, motion, y):
    run, lags = Run(config, on_table(one_box())), []
    unobstructed = getattr(run.picker._mover, motion)

    def obstructed(plan):
        run.world.add_fixture(*box((0.3, 0.15, 0.3), (X, y, 0.15)))
        return unobstructed(plan)

    monkeypatch.setattr(run.picker._mover, motion, obstructed)
    run.workcell.observers.append(lambda: lags.append(np.abs(run.workcell.joints - run.workcell.setpoint).max()))
    report = run.picker.retrieve(np.array([X, 0, 0.08]))
    assert (report.outcome, "met something" in report.message) == (Outcome.MOTION_FAILED, True)
    assert max(lags) < 0.03
    assert run.picker._mover.is_holding() == (motion == "carry")


@pytest.mark.parametrize(
    ("task", "keys"),
    [
        ("clear", {"grasp_success", "complete_rate", "complete_rate_all", "attempts"}),
        ("retrieve", {"retrieved", "safe_retrieval", "disturbed_per_task", "extra_picks", "blind"}),
        ("relations", {"image_accuracy", "parent_recall", "parent_precision"}),
    ],
)
def test_a_benchmark_prints_one_json_object(task, keys):
    smallest = ["--first", 11, "--scenes", 1, "--split", "unseen_val"]
    report = json.loads(regrad("bench", task, *smallest, "--workers", 1, "--json").stdout)
    assert all(report[key] is not None for key in keys)


def test_a_benchmark_resumes_only_under_the_same_conditions(tmp_path, monkeypatch):
    result, runs = (
        closed_loop.Result(Outcome.NO_GRASP, ["slip"], [], "slip", 2, {1}, {2}, False, False, False, False, 1, 9.0),
        [],
    )
    monkeypatch.setattr(closed_loop, "Trial", lambda *_: None)
    monkeypatch.setattr(closed_loop, "run_trial", lambda setup, *_: runs.append(setup.seed) or result)
    for seed in (0, 0, 1):
        assert closed_loop.clear_scene(Setup(None, "unseen_val", seed, Methods(), resume=tmp_path), 0) == result
    assert runs == [0, 1]


def test_the_vgn_benchmark(data):
    report = report_of("bench", "vgn", "--objects", data / "objects/vgn", "--scenes", 2, "--workers", 1)
    assert all(
        0 < report[kind][key] <= 100 for kind in ("pile", "packed") for key in ("declutter_rate", "grasp_success")
    )
