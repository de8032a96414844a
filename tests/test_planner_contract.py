"""What both planners promise. Many cases are ways in which moveit_py, used plainly, reports success wrongly."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import replace

import numpy as np
import psutil
import pytest
import trimesh
from helpers import tower_and_neighbour
from ros_helpers import Participant, free_domain, until
from sensor_msgs.msg import JointState

from regrad import Perceiver
from regrad.core.box import Box
from regrad.core.errors import InputError, Outcome, RegradError
from regrad.core.methods import Methods
from regrad.core.poses import UP, transform
from regrad.motion.check import check_trajectory
from regrad.motion.collision import CollisionModel, Situation
from regrad.motion.embedded import HAND_SPEED, SEARCH_ROOM, EmbeddedPlanner
from regrad.motion.kinematics import Kinematics
from regrad.motion.obstacles import Obstacles
from regrad.motion.planner import PlanningError, densified
from regrad.motion.spheres import surface_points
from regrad.picking.picker import Picker
from regrad.robots.arm import Arm
from regrad.robots.cell import CellFile
from regrad.robots.model import Model
from regrad.robots.robot import Robot
from regrad.robots.urdf import to_urdf
from regrad.sim.cell import SimCell
from regrad.sim.referee import Referee
from regrad.sim.scenario import Scenario
from regrad.sim.workcell import Workcell
from regrad_ros import isolation
from regrad_ros.moveit import configuration
from regrad_ros.moveit import planner as moveit
from regrad_ros.moveit.planner import MoveItPlanner
from regrad_ros.moveit.requests import GROUP
from regrad_ros.moveit.world import COLUMNS, MARGIN, WorldMaker

SHARE, GAP = 0.5, 0.04
EMPTY = Obstacles.empty(0, np.array([-1.2, -1.2]), np.array([1.2, 1.2]))
OPEN = Situation(EMPTY, GAP)
WALL = Box(min=(0.35, -0.001, 0), max=(0.9, 0.001, 0.45))
PILE = Box(min=(0.4, -0.08, 0), max=(0.6, 0.08, 0.2))
ROD = np.linspace((0, 0, 0.15), (0, 0, 0.34), 20)

needs_moveit = pytest.mark.skipif(not moveit.is_installed(), reason="moveit_py is not installed")


def with_box(box):
    return Situation(replace(EMPTY, boxes=(box,)), GAP)


def with_pile(box):
    return Situation(EMPTY.with_solid(box.corners), GAP)


class Rig:
    """A robot with its planner. Every plan goes through the check that comes before sending."""

    def __init__(self, make, robot, near):
        self.robot, self.near, self.model = robot, np.array([0, *near[1:]]), CollisionModel(Kinematics(robot))
        self.planner, self.flange = make(self.model, SHARE), self.model.kinematics.flange

    def at(self, *fingertips):
        """Joint positions that point the flange down, with the hand's lowest point at the place's height."""
        pose = np.diag([1.0, -1, -1, 1])
        pose[:3, 3] = fingertips + self.model.hand_points(GAP)[:, 2].max() * UP
        return self.model.kinematics.solutions(pose, self.near)[0]

    def free(self, start, goal, situation):
        trajectory = self.planner.to_joints(start, goal, situation)
        check_trajectory(trajectory, start, situation, self.model, SHARE)
        assert trajectory.end == pytest.approx(goal, abs=1e-5)
        return trajectory

    def line(self, start, shift, situation, speed=0.1):
        trajectory = self.planner.straight(start, np.array(shift), speed, situation)
        check_trajectory(trajectory, start, situation, self.model, SHARE)
        return trajectory

    def across(self, situation, x=0.5, height=0.1):
        """The direct way is blocked, or the case would prove nothing."""
        start, goal = self.at(x, -0.3, height), self.at(x, 0.3, height)
        assert self.model.first_hit(densified(np.array([start, goal])), situation)
        return self.free(start, goal, situation)

    def places(self, trajectory):
        return np.array([self.flange(joints)[:3, 3] for joints in trajectory.positions])

    def enters(self, trajectory, box):
        """By the links' true shapes, without the collision model."""
        surfaces = {link.name: surface_points(link.shapes, 0.03) for link in self.robot.model.links if link.shapes}
        poses = (self.robot.link_poses(joints, GAP) for joints in trajectory.positions[::3])
        return any(box.contains(transform(at[name], surfaces[name])).any() for at in poses for name in surfaces)


@pytest.fixture(scope="module", autouse=True)
def _shared_memory_only():
    domain = free_domain()
    with isolation.claim(domain), pytest.MonkeyPatch.context() as patch:
        for name, value in isolation.environment(domain).items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="module", params=["embedded", pytest.param("moveit", marks=needs_moveit)])
def make(request):
    with ExitStack() as stack:
        makers = {"embedded": EmbeddedPlanner, "moveit": lambda *a: stack.enter_context(closing(MoveItPlanner(*a)))}
        yield makers[request.param]


@pytest.fixture(scope="module")
def rig(make, config):
    return Rig(make, config.robot, config.look_poses[0])


def test_each_plan_has_its_own_start_and_goal_and_is_timed_from_rest_to_rest(rig):
    for start, goal in ((rig.at(0.5, -0.3, 0.1), rig.at(0.4, 0.3, 0.3)), (rig.at(0.3, 0.4, 0.2), rig.at(0.6, 0, 0.1))):
        trajectory = rig.free(start, goal, OPEN)
        assert trajectory.positions[0] == pytest.approx(start, abs=1e-6)
        assert trajectory.times[0] == 0
        assert trajectory.velocities[[0, -1]] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("distance", [0, 1e-5, 0.002, 0.006])
def test_a_goal_at_or_next_to_the_start_is_reached(rig, distance):
    start = rig.at(0.5, 0, 0.2)
    assert rig.free(start, start + distance, OPEN).times[-1] < 1


def test_a_long_swing_keeps_the_hand_within_its_speed(rig):
    start = rig.at(0.8, 0, 0.1)
    trajectory = rig.free(start, start + np.array([3, 0, 0, 0, 0, 0]), OPEN)
    speeds = np.linalg.norm(np.diff(rig.places(trajectory), axis=0), axis=1) / np.diff(trajectory.times)
    assert 0.7 * SHARE * HAND_SPEED < speeds.max() < 1.02 * SHARE * HAND_SPEED


@pytest.mark.parametrize("height", [0.05, 0.1, 0.2])
def test_a_plan_goes_around_a_thin_wall_without_swinging_wide(rig, height):
    trajectory = rig.across(with_box(WALL), height=height)
    assert not rig.enters(trajectory, Box(min=(0.35, -0.005, 0), max=(0.9, 0.005, 0.45)))
    ends = trajectory.positions[[0, -1]]
    assert (np.ptp(trajectory.positions, axis=0) < np.ptp(ends, axis=0) + 2 * SEARCH_ROOM + 0.01).all()


def test_a_plan_goes_over_the_pile_and_the_next_forgets_it(rig):
    over = rig.across(with_pile(PILE))
    assert not rig.enters(over, PILE)
    assert rig.enters(rig.free(*over.positions[[0, -1]], OPEN), PILE)


def test_the_held_object_clears_what_the_hand_alone_would_pass_over(rig):
    carried = rig.across(replace(with_pile(PILE), held=ROD), height=0.26)
    assert not any(PILE.contains(transform(rig.flange(joints), ROD)).any() for joints in carried.positions)
    empty_handed = rig.free(*carried.positions[[0, -1]], with_pile(PILE))
    assert any(PILE.contains(transform(rig.flange(joints), ROD)).any() for joints in empty_handed.positions)


@pytest.mark.parametrize("solid", [with_box, with_pile])
def test_a_start_and_a_goal_just_clear_of_an_obstacle_are_joined(rig, solid):
    low = Box(min=(0.4, -0.2, 0), max=(0.6, 0.2, 0.1))
    trajectory = rig.free(rig.at(0.5, -0.15, 0.11), rig.at(0.5, 0.28, 0.01), solid(low))
    assert not rig.enters(trajectory, low)


def test_in_contact_the_fingers_may_enter_the_pile_but_not_a_box_and_the_palm_neither(rig):
    above, dipped, sunk = (rig.at(0.5, 0, height) for height in (0.3, 0.17, 0.05))
    touching = replace(with_pile(PILE), is_contact=True)
    for trajectory in (rig.free(above, dipped, touching), rig.line(above, (0, 0, -0.13), touching)):
        assert rig.enters(trajectory, PILE)
    for goal, situation, hit in (
        (dipped, with_pile(PILE), "the pile"),
        (sunk, touching, "the pile"),
        (dipped, replace(with_box(PILE), is_contact=True), "an obstacle"),
    ):
        with pytest.raises(PlanningError, match=f"at the goal the robot meets {hit}"):
            rig.planner.to_joints(above, goal, situation)
        with pytest.raises(PlanningError, match=f"meets {hit}"):
            rig.planner.straight(above, (rig.flange(goal) - rig.flange(above))[:3, 3], 0.1, situation)


def test_the_held_object_may_stand_on_the_table_only_in_contact(rig):
    above, down = rig.at(0.5, 0, 0.2), rig.at(0.5, 0, 0.05)
    length = rig.flange(down)[2, 3] + 0.002
    holding = replace(OPEN, held=np.linspace((0, 0, 0.15), (0, 0, length), 9))
    rig.free(above, down, replace(holding, is_contact=True))
    with pytest.raises(PlanningError, match="the table"):
        rig.planner.to_joints(above, down, holding)


def test_an_obstacle_is_solid_right_through(rig):
    hall = with_box(Box(min=(-2, -2, -2), max=(2, 2, 2)))
    with pytest.raises(PlanningError, match="at the start the robot meets an obstacle"):
        rig.planner.to_joints(rig.at(0.5, -0.1, 0.2), rig.at(0.5, 0.1, 0.2), hall)


def test_a_goal_that_is_walled_off_fails_and_leaves_no_trace(rig):
    start, goal = rig.at(0.6, 0, 0.1) + np.outer([-1.5, 1.5], np.eye(6)[0])
    rig.free(start, goal, OPEN)
    walls = (Box(min=(0.25, -0.01, 0), max=(2, 0.01, 2)), Box(min=(-2, -0.01, 0.5), max=(2, 0.01, 2)))
    with pytest.raises(PlanningError, match="no free path"):
        rig.planner.to_joints(start, goal, Situation(replace(EMPTY, boxes=walls), GAP))
    rig.free(goal, start, OPEN)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda q: np.append(q[:5], 2 * np.pi + 0.001), "wrist_3_joint is past its limit"),
        (lambda q: np.append(q[:5], np.nan), "6 finite joint positions"),
        (lambda q: q[:5], "6 finite joint positions"),
        (lambda q: np.array([0, -1.57, 2.95, 0, 0, 0]), "meets itself"),
    ],
)
def test_a_bad_goal_is_refused_and_not_swapped_for_another(rig, spoil, cause):
    start, goal = rig.at(0.5, -0.1, 0.2), rig.at(0.5, 0.1, 0.2)
    rig.free(start, goal, OPEN)
    with pytest.raises(PlanningError, match=cause):
        rig.planner.to_joints(start, spoil(goal), OPEN)


def test_an_arm_that_rests_on_a_limit_can_leave_but_one_well_past_it_cannot(rig):
    goal, limit = rig.at(0.5, 0, 0.2), rig.robot.limits[1, 5]
    rig.free(np.append(goal[:5], limit + 1e-4), np.append(goal[:5], limit - 1), OPEN)
    rig.free(np.append(goal[:5], limit - 1), np.append(goal[:5], limit), OPEN)
    with pytest.raises(PlanningError, match="at the start wrist_3_joint"):
        rig.planner.to_joints(np.append(goal[:5], limit + 0.1), goal, OPEN)


@pytest.mark.parametrize("share", [0, -0.5, 1.5, np.nan])
def test_a_speed_share_out_of_range_does_not_mean_full_speed(make, rig, share):
    with pytest.raises(InputError, match="above 0 and at most 1"):
        make(rig.model, share)


def test_a_straight_move_is_straight_does_not_turn_and_keeps_its_speed(rig):
    start = rig.at(0.5, 0, 0.25)
    trajectory = rig.line(start, (0, 0, -0.15), OPEN)
    path = rig.places(trajectory)
    assert np.abs(path[:, :2] - [0.5, 0]).max() < 1e-4
    assert path[-1, 2] - path[0, 2] == pytest.approx(-0.15, abs=2e-5)
    assert rig.flange(trajectory.end)[:3, :3] == pytest.approx(rig.flange(start)[:3, :3], abs=1e-4)
    assert (np.abs(np.diff(path[:, 2])) / np.diff(trajectory.times)).max() == pytest.approx(0.1, rel=0.02)
    assert rig.line(start, (0, 0, 0), OPEN).end == pytest.approx(start, abs=1e-4)


@pytest.mark.parametrize(
    ("shift", "speed", "situation", "cause"),
    [
        ((0, 0, -0.2), 0.1, OPEN, "meets the table"),
        ((0, 0.6, 0), 0.1, with_box(WALL), "meets an obstacle"),
        ((0.6, 0, 0), 0.1, OPEN, "reach"),
        ((0, 0, 0.1), 0, OPEN, "speed above 0"),
        ((0, 0, np.nan), 0.1, OPEN, "finite shift"),
    ],
)
def test_a_straight_move_is_whole_or_refused(rig, shift, speed, situation, cause):
    with pytest.raises(PlanningError, match=cause):
        rig.planner.straight(rig.at(0.5, -0.3, 0.1), np.array(shift), speed, situation)


@pytest.mark.parametrize(
    ("cell", "hand", "x"),
    [("sim_m10ia", None, 0.85), ("sim_m10ia", "parallel", 0.85), ("sim_wrist", None, 0.5), ("sim", "panda", 0.5)],
)
def test_other_arms_and_hands_pass_a_pile_and_lift(make, cell, hand, x):
    config = CellFile.load(cell, hand)
    rig = Rig(make, config.robot, config.look_poses[0])
    pile = Box(min=(x - 0.15, -0.05, 0), max=(x + 0.15, 0.05, 0.2))
    trajectory = rig.across(with_pile(pile), x)
    assert not rig.enters(trajectory, pile)
    assert rig.places(rig.line(trajectory.end, (0, 0, 0.1), OPEN))[-1, 2] > rig.places(trajectory)[-1, 2] + 0.0999


def test_a_users_urdf_keeps_its_frames_and_needs_its_meshes(make, config, tmp_path, monkeypatch):
    folder = tmp_path / "my arm 100%"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    boom = '<link name="cable/boom"><collision><geometry><mesh filename="boom.stl"/></geometry></collision></link>'
    mount = '<joint name="mount" type="fixed"><parent link="tool0"/><child link="cable/boom"/></joint></robot>'
    urdf = config.robot.arm.urdf.read_text().replace("base_link", "plinth").replace("</robot>", boom + mount)
    (folder / "arm.urdf").write_text(urdf)
    parts = Arm.load(folder / "arm.urdf"), config.robot.gripper, np.eye(4)
    with pytest.raises(InputError, match=r"boom\.stl, which does not exist"):
        Robot(*parts)
    trimesh.creation.box(bounds=[(0.07, -0.01, 0), (0.09, 0.01, 0.33)]).export(folder / "boom.stl")
    rig = Rig(make, Robot(*parts), config.look_poses[0])
    low = Box(min=(0.3, -0.05, 0), max=(0.8, 0.05, 0.2))
    assert not rig.enters(rig.across(with_box(low), height=0.26), low)


@pytest.mark.parametrize("cell", ["sim_wrist", "sim_m10ia"])
def test_the_written_urdf_reads_back_as_the_same_robot(cell, tmp_path):
    robot = CellFile.load(cell).robot
    (tmp_path / "robot.urdf").write_text(to_urdf(robot, tmp_path / "meshes"))
    read = Model.from_urdf(tmp_path / "robot.urdf")
    positions = {joint.name: 0.1 * (k + 1) for k, joint in enumerate(robot.model.driven_joints)}
    poses, links = read.link_poses(positions), {link.name: link for link in read.links}
    for link, pose in zip(robot.model.links, robot.model.link_poses(positions).values(), strict=True):
        assert poses[link.name] == pytest.approx(pose, abs=1e-9)
        assert links[link.name].joint.limits == link.joint.limits
        if link.shapes:
            written, original = np.vstack(links[link.name].shapes), np.vstack(link.shapes)
            assert np.ptp(written, axis=0) == pytest.approx(np.ptp(original, axis=0), abs=1e-6)


def test_moveits_columns_keep_a_margin_except_around_the_robot(config):
    rig = Rig(EmbeddedPlanner, config.robot, config.look_poses[0])
    ends = [rig.at(0.42, 0, 0.212), rig.at(0.5, 0.4, 0.3)]
    boxes = WorldMaker(config.robot).world(with_pile(PILE), ends).solids[COLUMNS]

    def covered(points):
        return ((points[:, None] >= boxes[:, 0]) & (points[:, None] <= boxes[:, 1])).all(axis=2).any(axis=1)

    assert covered(np.random.default_rng(0).uniform(PILE.min, PILE.max, (500, 3))).all()
    assert covered(PILE.max + np.full((1, 3), 0.9 * MARGIN)).all()
    assert not covered(transform(rig.flange(ends[0]), rig.model.hand_points(GAP))).any()


def test_without_moveit_py_the_error_names_both_fixes(config, monkeypatch):
    monkeypatch.setattr(moveit, "find_spec", lambda _: None)
    with pytest.raises(RegradError, match=r"ros-jazzy-moveit-py .*planner: embedded"):
        MoveItPlanner(CollisionModel(Kinematics(config.robot)), SHARE)


def moveit_children(parent=None):
    found = set()
    for child in psutil.Process(parent).children():
        with suppress(psutil.NoSuchProcess):
            found |= {child} if "regrad_ros.moveit" in child.cmdline() else set()
    return found


def has_ended(process, timeout=20):
    deadline = time.monotonic() + timeout
    with suppress(psutil.NoSuchProcess):
        while process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
    return True


@needs_moveit
class TestMoveIt:
    @pytest.fixture
    def own(self, config):
        """A rig made in a thread that has since ended, and its process."""
        others = moveit_children()
        with ThreadPoolExecutor(1) as thread:
            rig = thread.submit(Rig, MoveItPlanner, config.robot, config.look_poses[0]).result()
        (child,) = moveit_children() - others
        with closing(rig.planner):
            yield rig, child

    def test_it_plans_with_no_network_socket_and_closes_cleanly(self, own):
        rig, child = own
        rig.across(with_pile(PILE))
        assert child.is_running()
        assert not child.net_connections("inet")
        memory = {region.path for region in child.memory_maps() if region.path.startswith("/dev/shm/fastrtps_")}
        rig.planner.close()
        assert not child.is_running()
        assert not all(map(os.path.exists, memory))
        with pytest.raises(RegradError, match="closed"):
            rig.across(with_pile(PILE))

    def test_its_own_answers_are_sound_before_the_check_and_the_detours(self, own):
        """Those would hide a held object that MoveIt ignores, a hollow obstacle or a coarse search."""
        rig, _ = own
        for situation, height in ((with_box(WALL), 0.1), (replace(with_pile(PILE), held=ROD), 0.26)):
            start, goal = rig.at(0.5, -0.3, height), rig.at(0.5, 0.3, height)
            for _ in range(5):
                check_trajectory(rig.planner._leg(start, goal, situation), start, situation, rig.model, SHARE)

    @pytest.mark.parametrize("is_validated", [False, True], ids=["as a success", "inside a failed result"])
    def test_a_path_through_the_wall_is_never_returned(self, config, monkeypatch, is_validated):
        def coarse(robot, pipeline=configuration._pipeline):
            settings = pipeline(robot)
            settings[GROUP]["longest_valid_segment_fraction"] = 0.9
            settings["response_adapters"] += ["default_planning_response_adapters/ValidateSolution"] * is_validated
            return settings

        monkeypatch.setattr(configuration, "_pipeline", coarse)
        monkeypatch.setattr(moveit, "DETOURS", 0)
        rig, wall = Rig(MoveItPlanner, config.robot, config.look_poses[0]), with_box(WALL)
        start, goal = rig.at(0.5, -0.3, 0.1), rig.at(0.5, 0.3, 0.1)
        with closing(rig.planner):
            answers = [answer for _ in range(10) if (answer := rig.planner._leg(start, goal, wall))]
            assert any(rig.model.first_hit(answer.positions, wall) for answer in answers) != is_validated
            for _ in range(5):
                with suppress(PlanningError):
                    rig.free(start, goal, wall)

    def test_joint_states_do_not_change_where_a_plan_starts(self, own):
        rig, child = own
        with Participant(int(os.environ["ROS_DOMAIN_ID"]), f"/regrad_moveit_{child.pid}") as driver:
            publisher = driver.node.create_publisher(JointState, "joint_states", 1)
            until(publisher.get_subscription_count)
            publisher.publish(JointState(header=driver.header(), name=rig.robot.joint_names, position=[0.5] * 6))
            for _ in range(2):
                rig.across(with_pile(PILE))

    def test_a_process_that_ended_is_replaced(self, own):
        rig, child = own
        child.terminate()
        assert has_ended(child)
        assert not rig.enters(rig.across(with_pile(PILE)), PILE)

    def test_a_process_that_hangs_fails_one_plan(self, own, monkeypatch):
        rig, child = own
        child.suspend()
        with monkeypatch.context() as patch:
            patch.setattr(moveit, "ANSWER_TIMEOUT", 0.2)
            with pytest.raises(PlanningError, match="gave no answer"):
                rig.across(with_pile(PILE))
        assert not child.is_running()
        rig.across(with_pile(PILE))

    def test_the_process_does_not_outlive_a_killed_parent(self):
        script = (
            "from regrad.motion.collision import CollisionModel, Kinematics; from regrad.robots.cell import CellFile;"
            "from regrad_ros.moveit.planner import MoveItPlanner;"
            "planner = MoveItPlanner(CollisionModel(Kinematics(CellFile.load().robot)), 0.5); input('ready\\n')"
        )
        with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
            assert parent.stdout.readline() == b"ready\n"
            (child,) = moveit_children(parent.pid)
            parent.send_signal(signal.SIGKILL)
        assert has_ended(child)

    def test_a_whole_retrieval(self, config):
        workcell = Workcell(config, Scenario(tower_and_neighbour(0.5), config.calibration.pose, target=1))
        methods = Methods(masks="geometric", relations="geometric", grasps="geometric")
        referee, cell = (
            Referee(workcell),
            SimCell(workcell, Perceiver(workspace=config.workspace, methods=methods).perceive),
        )
        with ExitStack() as stack:
            picker = Picker(config, cell, make_planner=lambda *a: stack.enter_context(closing(MoveItPlanner(*a))))
            report = picker.retrieve(np.array([0.5, -0.07, 0.05]))
        assert report.outcome == Outcome.SUCCESS, report.message
        assert (referee.in_zone("delivery"), referee.in_zone("aside")) == ({1}, {2, 3})
        assert referee.disturbed == referee.collisions == set()
