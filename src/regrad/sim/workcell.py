"""The simulated hardware: an arm that follows trajectories, a gripper, a wrist force sensor and a camera."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from regrad.core.arrays import Array, Pose
from regrad.core.box import Box
from regrad.core.choices import RendererName
from regrad.core.intrinsics import Intrinsics
from regrad.core.poses import make_pose
from regrad.motion.planner import Trajectory
from regrad.robots.cell import CellFile
from regrad.robots.model import hull_triangles
from regrad.robots.robot import TOOL
from regrad.sim import noise
from regrad.sim.articulation import Articulation, Fingers
from regrad.sim.body import Body
from regrad.sim.layout import FIXTURE_LABEL, Layout
from regrad.sim.objects.textures import plain
from regrad.sim.render.choose import make_renderer
from regrad.sim.render.stage import Lighting, Picture, Prop, Skin
from regrad.sim.scenario import Scenario
from regrad.sim.world import TIMESTEP
from regrad.view.shapes import ZONE_COLORS

STEPS_PER_TICK = 2
TICK = STEPS_PER_TICK * TIMESTEP
STIFFNESS = 120.0  # Nm/rad for each Nm of a joint's rated effort
DAMPING_TIME = 0.04  # s
ARMATURE = 0.004  # kg m² for each Nm of rated effort
NOMINAL_EFFORTS = (1000, 1000, 600, 80, 80, 40)  # Nm, for a URDF that gives none
CAMERA = Intrinsics.centred(525, 640, 480)
ROBOT_LABEL = 254
ARM_COLORS, HAND_COLOR = ((205, 210, 215), (125, 170, 205)), (55, 58, 62)


class Workcell:
    def __init__(self, config: CellFile, scenario: Scenario, renderer: RendererName = RendererName.AUTO) -> None:
        self.config, self.scenario, robot = config, scenario, config.robot
        self.world = scenario.layout.build(is_passive=True)
        self.robot = Articulation(self.world, robot.model, np.eye(4), bodies=robot.bodies)
        self._drives = [self.robot.joints[name] for name in robot.joint_names]
        self._indices = [self.robot.index[name] for name in robot.joint_names]
        for drive, joint, nominal in zip(self._drives, robot.joints, NOMINAL_EFFORTS, strict=True):
            effort = joint.max_effort or nominal
            drive.set_drive_properties(STIFFNESS * effort, DAMPING_TIME * STIFFNESS * effort, effort)
            drive.armature = [ARMATURE * effort]
        opened = {robot.gripper.joint: robot.gripper.position_at(robot.gripper.max_opening)}
        self.robot.put(dict(zip(robot.joint_names, config.look_poses[0], strict=True)) | opened)
        self.fingers = Fingers(self.robot, robot.gripper, robot.gripper_model, config.grip_force)
        self.time = 0.0
        self.observers: list[Callable[[], None]] = []
        """Called after every tick."""
        self.setpoint = list(config.look_poses[0])
        self._setpoints: list[tuple[list[float], list[float]]] = []
        self.renderer, self.lighting = make_renderer(renderer), Lighting.studio()
        self._rng = np.random.default_rng(scenario.noise_seed)
        self._skins, self._zones = _link_skins(config), _zone_props(config)

    @property
    def joints(self) -> Array:
        return np.asarray(self.robot.body.qpos[self._indices], dtype=float)

    @property
    def joint_speeds(self) -> Array:
        return np.asarray(self.robot.body.qvel[self._indices], dtype=float)

    @property
    def wrist_force(self) -> Array:
        """On the tool, in the flange's frame."""
        flange = self.robot.links[self.config.robot.arm.flange]
        return np.asarray(-self.robot.body.link_incoming_joint_forces[flange.index, :3], dtype=float)

    @property
    def T_base_camera(self) -> Pose:
        mount = self.robot.link_pose(self.config.robot.arm.flange) if self.config.has_wrist_camera else np.eye(4)
        return mount @ self.scenario.T_mount_camera

    @property
    def is_moving(self) -> bool:
        return bool(self._setpoints)

    def follow(self, trajectory: Trajectory) -> None:
        spline = CubicHermiteSpline(trajectory.times, trajectory.positions, trajectory.velocities)
        times = np.minimum(np.arange(1, trajectory.times[-1] / TICK + 2) * TICK, trajectory.times[-1])
        speeds = np.diff(spline(times), axis=0, prepend=trajectory.positions[:1]) / TICK
        pairs = zip(spline(np.maximum(times - TIMESTEP / 2, 0)).tolist(), speeds.tolist(), strict=True)
        self._setpoints = [(trajectory.end.tolist(), [0.0] * len(self._drives)), *reversed(list(pairs))]

    def steer(self, joints: Array, speeds: Array) -> None:
        """For the next tick, in place of a trajectory."""
        self._setpoints = [(joints.tolist(), speeds.tolist())]

    def stop(self) -> None:
        self._setpoints = [(self.joints.tolist(), [0.0] * len(self._drives))]

    def tick(self) -> None:
        if self._setpoints:
            self.setpoint, speeds = self._setpoints.pop()
            for drive, position, speed in zip(self._drives, self.setpoint, speeds, strict=True):
                drive.set_drive_target(position)
                drive.set_drive_velocity_target(speed)
        self.fingers.drive()
        self.world.step(STEPS_PER_TICK)
        self.time += TICK
        for observer in self.observers:
            observer()

    def props(self) -> list[Prop]:
        links = [Prop(skin, self.robot.link_pose(name), ROBOT_LABEL) for name, skin in self._skins]
        return [*Layout.of(self.world).props(), *self._zones, *links]

    def capture(self, with_color: bool = True, camera: Intrinsics = CAMERA) -> Picture:
        """What the camera gives: noisy depth in whole millimetres. The labels are for scoring only."""
        self.renderer.set_stage(self.props(), self.lighting)
        picture = self.renderer.render(self.T_base_camera, camera, with_color)
        depth, labels = noise.protocol(picture.depth, picture.labels, camera.fx, self._rng)
        millimetres = np.where(depth > 0, np.rint((depth + self.scenario.depth_bias) * 1000), 0)
        return Picture(millimetres.astype(np.uint16), labels, picture.color)


def _link_skins(config: CellFile) -> list[tuple[str, Skin]]:
    skins, hand = [], {name for name, body in config.robot.bodies.items() if body == TOOL}
    for link in config.robot.model.links:
        for points in link.shapes:
            color = HAND_COLOR if link.name in hand else ARM_COLORS[bool(np.ptp(points, axis=0).max() < 0.2)]
            skins.append((link.name, Skin.wrapped(hull_triangles(points), plain(color))))
    return skins


def _zone_props(config: CellFile) -> list[Prop]:
    """Paint on the table."""
    boxes = [
        Box(min=(*zone.min, config.table_height - 0.01), max=(*zone.max, config.table_height + 2e-4))
        for zone in config.drop_zones
    ]
    return [
        Prop(Body.slab("zone", box, plain(ZONE_COLORS[zone.use])).skin, make_pose(box.centre), FIXTURE_LABEL)
        for zone, box in zip(config.drop_zones, boxes, strict=True)
    ]
