"""Whether the cell's geometry lets the robot do its work."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from regrad.core.arrays import Array
from regrad.core.errors import InputError, TaskError
from regrad.core.frame import Frame
from regrad.core.poses import from_rpy, invert, transform
from regrad.doctor.finding import Finding
from regrad.motion.collision import CollisionModel, Situation
from regrad.motion.kinematics import Kinematics
from regrad.perception.perceiver import Perceiver
from regrad.picking.eyes import Eyes
from regrad.picking.surroundings import Surroundings
from regrad.robots.cell import CellFile
from regrad.robots.placement import CalibrationFile

MAX_TILT, DISTANCE = np.radians(60), (0.4, 1.6)  # what the models were trained for
MAX_OFF_AXIS = np.radians(30)  # the half width of a narrow camera's view
MAX_UNCERTAINTY_MM = 2.0
GRASP_HEIGHT = 0.05  # m over the table
MIN_REACHED = 0.75


def look_poses(config: CellFile) -> Iterator[Finding]:
    model = CollisionModel(Kinematics(config.robot))
    situation = Situation(Surroundings(config).obstacles, config.robot.gripper.max_opening)
    for number, pose in enumerate(config.look_poses, 1):
        if hit := model.first_hit(np.array(pose), situation):
            problem = f"in look pose {number} the robot meets {'the workspace box' if 'pile' in hit else hit}"
            yield Finding(problem, "jog the arm to a pose that is clear of it, and copy its joints")


def reach(config: CellFile) -> Iterator[Finding]:
    kinematics, near = Kinematics(config.robot), np.array(config.look_poses[0])
    areas = {"the workspace": (config.workspace.min[:2], config.workspace.max[:2])}
    areas |= {f"the drop zone at {zone.min}": (zone.min, zone.max) for zone in config.drop_zones}

    def is_reached(x: float, y: float, height: float) -> bool:
        grasps = (from_rpy((x, y, config.table_height + height), (np.pi, 0, yaw)) for yaw in (0, 2, 4))
        return any(kinematics.solutions(config.robot.flange_pose(grasp, 0), near) for grasp in grasps)

    for name, (low, high) in areas.items():
        for height, when in ((GRASP_HEIGHT, ""), (config.safety.carry_height, " at safety.carry_height")):
            share = np.mean([is_reached(x, y, height) for x, y in product(*np.linspace(low, high, 5).T)])
            if share < MIN_REACHED:
                problem = f"the hand reaches only {share:.0%} of {name}{when}"
                yield Finding(problem, "move it nearer the arm", is_fault=not share)
                break


def camera_view(config: CellFile) -> Iterator[Finding]:
    calibration = config.calibration
    if isinstance(calibration, CalibrationFile) and calibration.uncertainty_mm > MAX_UNCERTAINTY_MM:
        problem = f"the calibration is uncertain by {calibration.uncertainty_mm} mm"
        yield Finding(problem, "add views with `regrad-ros capture`, and calibrate again", is_fault=False)
    if calibration.frame and "optical" not in calibration.frame:
        return  # only TF knows where the lens points
    middle, kinematics = np.append(config.workspace.centre[:2], config.table_height), Kinematics(config.robot)
    mounts = [kinematics.flange(np.array(q)) for q in config.look_poses] if config.has_wrist_camera else [np.eye(4)]
    for number, mount in enumerate(mounts, 1):
        pose, name = mount @ calibration.pose, f"the camera{f' in look pose {number}' * config.has_wrist_camera}"
        seen_at: Array = transform(invert(pose), middle)
        distance = float(np.linalg.norm(seen_at))
        if np.arccos(seen_at[2] / distance) > MAX_OFF_AXIS:
            fix = "aim it; the calibration must be that of the optical frame, with z ahead and y down"
            yield Finding(f"{name} does not point at the workspace", fix)
        elif not DISTANCE[0] < distance < DISTANCE[1] or (pose[2, 3] - middle[2]) / distance < np.cos(MAX_TILT):
            fix = "put it 0.4–1.6 m away, and within 60° of straight above"
            yield Finding(f"{name} is too near, too far or too low", fix, is_fault=False)


def table_in(frame: Frame, config: CellFile) -> Iterator[Finding]:
    """The frame is taken from the first look pose."""
    eyes = Eyes(config, Perceiver(config.gripper.model, config.workspace, config.perception).perceive)
    try:
        eyes.see(Frame(frame.color, frame.depth, frame.intrinsics), np.array(config.look_poses[0]), 0)
    except (InputError, TaskError) as error:
        yield Finding(str(error), "measure table_height from the arm's root link, or calibrate again")
