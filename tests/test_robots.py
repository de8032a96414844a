import json

import numpy as np
import pytest
import yourdfpy
from helpers import doc_example
from scipy.spatial import ConvexHull, KDTree

from regrad import InputError
from regrad.core.poses import invert, transform
from regrad.motion.kinematics import Kinematics
from regrad.motion.spheres import surface_points
from regrad.perception.fitting import MARGIN
from regrad.perception.hand_fit import lead
from regrad.robots.arm import Arm
from regrad.robots.catalogue import SIM_CELL
from regrad.robots.cell import CellFile
from regrad.robots.gripper import Gripper
from regrad.robots.hand_model import hand_model
from regrad.robots.model import Model
from regrad.robots.robot import Robot

ARMS = ("ur5e", "fanuc_m10ia")


def vendor(data, name):
    return data / "robots" / name / f"{name}.urdf"


def solids(model, positions):
    poses = model.link_poses(positions)
    return [transform(poses[link.name], shape) for link in model.links for shape in link.shapes]


def outside(points, convex_solids):
    """How far each point is outside the nearest solid, by its faces' planes."""
    planes = [ConvexHull(solid).equations for solid in convex_solids]
    return np.min([(points @ each[:, :3].T + each[:, 3]).max(axis=1) for each in planes], axis=0)


def robot_with(arm, gripper="robotiq_2f85", **changes):
    return Robot(Arm.load(arm).model_copy(update=changes), Gripper.load(gripper), np.eye(4))


@pytest.mark.parametrize("name", ARMS)
def test_kinematics_and_limits_are_the_vendors(data, name):
    theirs, robot = yourdfpy.URDF.load(str(vendor(data, name)), load_meshes=False), robot_with(name)
    for joints in np.random.default_rng(0).uniform(-3, 3, (20, 6)):
        theirs.update_cfg(dict(zip(robot.joint_names, joints, strict=True)))
        assert Kinematics(robot).flange(joints) == pytest.approx(theirs.get_transform("tool0", "base_link"), abs=1e-6)
    for joint in robot.joints:
        limit = theirs.joint_map[joint.name].limit
        assert (*joint.limits, joint.max_speed) == pytest.approx((limit.lower, limit.upper, limit.velocity), abs=1e-4)
        assert not limit.effort or joint.max_effort == limit.effort  # FANUC gives none


@pytest.mark.parametrize("name", ARMS)
def test_the_vendors_own_urdf_serves_as_the_arm(data, name):
    theirs, ours, joints = Kinematics(robot_with(vendor(data, name))), Kinematics(robot_with(name)), np.full(6, 0.4)
    assert theirs.solutions(ours.flange(joints), joints + 0.01)[0] == pytest.approx(joints, abs=1e-4)


def test_a_urs_factory_calibration_moves_the_flange_and_is_still_solved(tmp_path):
    origins = {
        "shoulder": (0, 0, 0.1625, 0, 0, 0),
        "upper_arm": (0, 0, 0, np.pi / 2, 0, 0),
        "forearm": (-0.425 - 0.002, 0, 0, 0.001, 0, 0),
        "wrist_1": (-0.3922, 0, 0.1333, 0, 0.002, 0),
        "wrist_2": (0, -0.0997, 0, np.pi / 2, 0, 0),
        "wrist_3": (0, 0.0996, 0, np.pi / 2, np.pi, np.pi),
    }
    keys = ("x", "y", "z", "roll", "pitch", "yaw")
    content = {name: dict(zip(keys, origin, strict=True)) for name, origin in origins.items()}
    (path := tmp_path / "calibration.yaml").write_text(json.dumps({"kinematics": content | {"hash": "calib_1"}}))
    own, nominal = Kinematics(robot_with("ur5e", kinematics=path)), Kinematics(robot_with("ur5e"))
    joints = np.array([0.3, -1.2, 1.4, -1.0, -1.5, 0.2])
    assert 0.0015 < np.linalg.norm((own.flange(joints) - nominal.flange(joints))[:3, 3]) < 0.004
    assert own.solutions(own.flange(joints), joints + 0.01)[0] == pytest.approx(joints, abs=1e-4)
    with pytest.raises(InputError, match="Universal Robots"):
        robot_with("fanuc_m10ia", kinematics=path)


@pytest.mark.parametrize(
    ("name", "beyond", "slack"), [("ur5e", 0.012, 0.05), ("fanuc_m10ia", 0.012, 0.12), ("robotiq_2f85", 0.004, 0.02)]
)
@pytest.mark.parametrize("angle", [0.0, 0.4, 0.79])
def test_shapes_follow_the_vendors_meshes(data, config, name, beyond, slack, angle):
    """The vendors' meshes are convex hulls. What sticks out must be within the planner's margin of 14 or 7 mm."""
    ours = robot_with(name).arm_model if name in ARMS else config.robot.gripper_model
    positions = {joint.name: angle for joint in ours.driven_joints}
    real, mine = solids(Model.from_urdf(vendor(data, name)), positions), solids(ours, positions)
    assert outside(surface_points(real, 0.02), mine).max() < beyond
    assert outside(np.concatenate(mine), real).max() < slack


def test_the_stroke_is_the_vendors(data, gripper):
    theirs = Model.from_urdf(vendor(data, "robotiq_2f85"))
    tip = next(link for link in theirs.links if link.name == "robotiq_85_left_finger_tip_link")
    for position in np.linspace(0, 0.79, 7):
        points = transform(theirs.link_poses({gripper.joint: position})[tip.name], tip.shapes[0])
        gap = gripper.gap_at(position)
        assert (gap, gripper.reach_at(gap)) == pytest.approx((2 * points[:, 0].min(), points[:, 2].max()), abs=5e-4)


@pytest.mark.parametrize("name", ["robotiq_2f85", "panda", "parallel", "thk_trx_s"])
@pytest.mark.parametrize("share", [0.1, 0.5, 1])
def test_the_outline_that_perception_checks_holds_the_whole_hand(name, share):
    hand = Gripper.load(name)
    gap = share * hand.max_opening
    points = transform(
        hand.T_grasp_gripper(gap), surface_points(solids(hand_model(hand), {hand.joint: hand.position_at(gap)}), 0.01)
    )
    for x, y, z in points:
        assert z + lead(x, y, gap, hand.sections, hand.finger_length, MARGIN) <= hand.tip_overhang


@pytest.mark.parametrize("name", ARMS)
def test_inverse_kinematics_finds_the_joints_again(name):
    kinematics = Kinematics(robot_with(name))
    for joints in np.random.default_rng(1).uniform(*np.clip(kinematics.robot.limits, -3, 3), (30, 6)):
        assert kinematics.solutions(kinematics.flange(joints), joints + 0.01)[0] == pytest.approx(joints, abs=1e-5)
    far = kinematics.flange(np.zeros(6))
    far[0, 3] = 2
    assert kinematics.solutions(far, np.zeros(6)) == []


def test_the_flange_pose_puts_the_pads_at_the_grasp(config):
    robot, joints = config.robot, np.array(config.look_poses[0])
    poses = robot.link_poses(joints, 0.04)
    T_base_grasp = poses["tool0"] @ invert(robot.flange_pose(np.eye(4), 0.04))
    hand = transform(
        invert(T_base_grasp),
        np.concatenate(
            solids(
                robot.model,
                dict(zip(robot.joint_names, joints, strict=True))
                | {robot.gripper.joint: robot.gripper.position_at(0.04)},
            )
        ),
    )
    corners = [(x, y, 0.01) for x in (-0.0115, 0.0115) for y in (-0.02, 0.02)]
    assert KDTree(hand).query(corners)[0].max() < 5e-4


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("table_height", "table_hieght", "nearest valid key is 'table_height'"),
        ("speed: 0.7", "speed: 70", "arm.speed"),
        ("speed: 0.7", "speed: 0,7", "arm.speed"),
        ("speed: 0.7", "speed: yes", "arm.speed"),
        ("speed: 0.7", "speed: true", "arm.speed"),
        ("speed: 0.7", "speed: 0.7\n  speed: 0.1", "duplicate key"),
        ("model: ur5e", "model: ur6", "unknown arm 'ur6': use fanuc_m10ia, ur5e"),
        ("[0.99, 0.0, 0.75]", "[990, 0, 750]", "calibration.xyz"),
        ("[0.9, -1.75,", "[52, -100,", "look_poses"),
        ("[0.9, -1.75,", "[-1.75,", "must be 6 angles"),
        ("min: [0.22, -0.74], max: [0.65, -0.34]", "min: [0.22, -0.74], max: [0.65, 0]", "overlaps the workspace"),
        ("format: 1", "format: 2", "format"),
        ("format: 1", "format: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("format: 1", "format: 1\n#" + "x" * 1_000_000, "larger than 1 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_cell_file_is_refused_with_its_cause(tmp_path, old, new, message):
    (tmp_path / "cell.yaml").write_text(SIM_CELL.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        CellFile.load(tmp_path / "cell.yaml")


def test_the_manuals_cell_file_loads_and_lacks_only_its_calibration(tmp_path):
    (tmp_path / "cell.yaml").write_text(doc_example("docs/first-pick.md", "drop_zones", "yaml"))
    config = CellFile.load(tmp_path / "cell.yaml")
    assert (config.arm.driver, config.arm.speed) == ("ur", 0.2)
    with pytest.raises(InputError, match="regrad calibrate"):
        _ = config.calibration


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_cell_file_saved_on_windows_reads_the_same(tmp_path, config, encoding):
    (tmp_path / "cell.yaml").write_text(SIM_CELL.read_text(), encoding, newline="\r\n")
    assert CellFile.load(tmp_path / "cell.yaml").model_dump() == config.model_dump()
