from dataclasses import replace

import numpy as np
import pytest
from helpers import box, on_table, photograph

from regrad import Frame
from regrad.core.box import Box
from regrad.core.errors import TaskError
from regrad.core.poses import from_rpy, orbit
from regrad.motion.check import check_trajectory
from regrad.motion.collision import CollisionModel, Situation
from regrad.motion.embedded import EmbeddedPlanner
from regrad.motion.kinematics import Kinematics
from regrad.motion.obstacles import Obstacles
from regrad.motion.planner import Trajectory

WALL = Box(min=(0.35, -0.01, 0), max=(0.9, 0.01, 0.55))
EMPTY = Obstacles.empty(0, np.array([-1.0, -1.0]), np.array([1.0, 1.0]))
OPEN, WALLED = Situation(EMPTY, 0.08), Situation(replace(EMPTY, boxes=(WALL,)), 0.08)


@pytest.fixture(scope="module")
def model(config):
    return CollisionModel(Kinematics(config.robot))


@pytest.fixture(scope="module")
def planner(model):
    return EmbeddedPlanner(model, 0.5)


@pytest.fixture(scope="module")
def pointing_down(config, model):
    """Joint positions for the flange at a place."""
    near = np.array([0, *config.look_poses[0][1:]])
    return lambda *place: model.kinematics.solutions(from_rpy(place, (np.pi, 0, 0)), near)[0]


def test_the_search_finds_a_way_where_no_arch_does(model, planner, pointing_down):
    tall = Situation(replace(EMPTY, boxes=(Box(min=(0.5, -0.01, 0), max=(0.9, 0.01, 2)),)), 0.08)
    start, goal = pointing_down(0.5, -0.3, 0.25), pointing_down(0.5, 0.3, 0.25)
    first, second = (planner.to_joints(start, goal, tall) for _ in range(2))
    assert model.first_hit(first.positions, tall) is None
    assert np.array_equal(first.positions, second.positions)


def test_the_held_object_and_the_arm_itself_collide(model, pointing_down):
    joints = pointing_down(0.5, -0.2, 0.3)
    rod = np.linspace((0, 0, 0.15), (0, -0.3, 0.15), 40)
    assert model.first_hit(joints, WALLED) is None
    assert model.first_hit(joints, replace(WALLED, held=rod)) == "an obstacle"
    assert model.first_hit(np.array([0, -1.57, 2.95, 0, 0, 0]), OPEN) == "itself"


def test_hidden_space_stops_the_palm_but_not_grasping_fingers(config, model, pointing_down):
    frame, _ = photograph(on_table(box((0.02, 0.3, 0.3), (0.7, 0, 0.15))), orbit((0.55, 0, 0), 0.9, 0.8, 0))
    seen = Situation(EMPTY.with_frame(frame, config.workspace), 0.08)
    touching = replace(seen, is_contact=True)
    assert model.first_hit(pointing_down(0.55, 0, 0.5), seen) is None
    assert "hidden" in model.first_hit(pointing_down(0.55, 0, 0.34), seen)
    assert model.first_hit(pointing_down(0.55, 0, 0.34), touching) is None
    assert "hidden" in model.first_hit(pointing_down(0.55, 0, 0.22), touching)


def test_a_large_hole_in_the_depth_is_occupied(config):
    frame, labels = photograph(on_table(box((0.1, 0.1, 0.15), (0.55, 0, 0.075))), orbit((0.55, 0, 0), 0.9, 0.5, 0))
    black = Frame(None, frame.depth * (labels == 0), frame.intrinsics, frame.T_base_camera)
    obstacles = EMPTY.with_frame(black, config.workspace)
    assert obstacles.heights[*obstacles.cells(np.array([0.55, 0]))[::-1]] >= 0.15


@pytest.mark.parametrize(
    ("spoil", "situation", "message"),
    [
        (lambda t: t, WALLED, "meets an obstacle"),
        (
            lambda t: Trajectory(t.times[[0, -1]] * 9, t.positions[[0, -1]], t.velocities[[0, -1]]),
            WALLED,
            "meets an obstacle",
        ),
        (lambda t: replace(t, positions=t.positions + 0.05), OPEN, "does not start"),
        (lambda t: replace(t, times=t.times / 3), OPEN, "too fast"),
        (lambda t: Trajectory(*(values[:20] for values in vars(t).values())), OPEN, "accelerates"),
        (lambda t: replace(t, times=t.times * 0), OPEN, "not timed"),
        (lambda t: replace(t, positions=t.positions + t.times[:, None] * 9), OPEN, "limit"),
        (lambda t: replace(t, positions=t.positions * np.nan), OPEN, "not finite"),
        (lambda t: Trajectory(*(values[:0] for values in vars(t).values())), OPEN, "is empty"),
    ],
)
def test_the_check_refuses_a_bad_trajectory(model, planner, pointing_down, spoil, situation, message):
    start = pointing_down(0.5, -0.3, 0.25)
    trajectory = planner.to_joints(start, pointing_down(0.5, 0.3, 0.25), OPEN)
    with pytest.raises(TaskError, match=message):
        check_trajectory(spoil(trajectory), start, situation, model, 0.5)
