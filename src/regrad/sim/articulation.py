"""A robot model in PhysX, moved by its joint drives alone."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sapien
from sapien import physx

from regrad.core.arrays import Array, Pose
from regrad.core.poses import basis_along, invert, make_pose, transform
from regrad.robots.gripper import Gripper
from regrad.robots.model import Link, Model
from regrad.robots.robot import NEIGHBOURS
from regrad.sim.world import World, attach

PAD_FRICTION = 0.8
PAD_PATCH = 0.004  # m; a soft pad resists turning about its normal, which a point of contact does not
CENTRING = 12_000.0  # N/m at each pad, toward where the other finger is; stands in for the gears between them
FINGER_INERTIA = 1.0  # kg at each pad, for each joint: the geared motor's, which also keeps the linkage stable


class Articulation:
    def __init__(
        self,
        world: World,
        model: Model,
        T_world_root: Pose,
        friction: float = PAD_FRICTION,
        bodies: Mapping[str, int] | None = None,
    ) -> None:
        """Links whose `bodies` are not neighbours collide with each other. By default none do."""
        self.links: dict[str, physx.PhysxArticulationLinkComponent] = {}
        for link in model.links:
            body = bodies[link.name] if bodies else 0
            self.links[link.name] = _component(link, self.links.get(link.parent or ""), friction, body)
        self.joints = {component.joint.name: component.joint for component in self.links.values()}
        root = self.links[model.links[0].name]
        self.body = root.articulation
        self.body.solver_position_iterations, self.body.sleep_threshold = 16, 0
        self._followers = {link.joint.name: link.joint.mimics for link in model.links if link.joint.mimics}
        entities = [sapien.Entity().add_component(component) for component in self.links.values()]
        entities[0].pose = sapien.Pose(T_world_root)
        for entity in entities:
            world.scene.add_entity(entity)
        self.index = {joint.name: k for k, joint in enumerate(self.body.active_joints)}

    def put(self, positions: dict[str, float]) -> None:
        """Set the joints and their drives' targets at once, before a simulation starts."""
        positions = positions | {name: ratio * positions[leader] for name, (leader, ratio) in self._followers.items()}
        self.body.qpos = [positions[name] for name in self.index]
        self.body.qvel = np.zeros(len(self.index))
        for name in self.index:
            self.joints[name].set_drive_target(positions[name])

    def link_pose(self, name: str) -> Pose:
        return np.asarray(self.links[name].entity_pose.to_transformation_matrix(), dtype=float)


class Fingers:
    """A gripper's motor: it runs at the vendor's speed until it reaches its goal or its force."""

    def __init__(self, articulation: Articulation, gripper: Gripper, model: Model, force: float) -> None:
        self._body, self._gripper, self.force = articulation.body, gripper, force
        self._speed = model.driven_joints[0].max_speed
        positions = np.sort(np.linspace(gripper.stroke[0].position, gripper.stroke[-1].position, 9))
        self._levers = (
            positions,
            np.abs(np.gradient([gripper.gap_at(position) / 2 for position in positions], positions)),
        )
        # PhysX's tendons give wrong forces in a linkage, so its loops are closed with real pins instead.
        at_rest = model.link_poses({})
        for pin in gripper.pins:
            first, second = (articulation.links[name] for name in pin.links)
            joint = physx.PhysxDriveComponent(first)
            joint.parent = second
            joint.pose_in_child, joint.pose_in_parent = (
                sapien.Pose(invert(at_rest[name]) @ make_pose(pin.at)) for name in pin.links
            )
            joint.set_limit_x(0, 0)
            joint.set_limit_z(0, 0)
            first.entity.add_component(joint)
        pinned = {name for pin in gripper.pins for name in pin.links}
        moving = [link for link in model.links if link.joint.kind != "fixed"]
        for link in moving:
            articulation.joints[link.joint.name].armature = [FINGER_INERTIA * self._levers[1].mean() ** 2]
        motors = [link.joint for link in moving if link.name not in pinned]
        self._motors = [(articulation.joints[joint.name], joint.mimics[1] if joint.mimics else 1.0) for joint in motors]
        self._weights = np.zeros(len(articulation.index))
        for joint, ratio in self._motors:
            self._weights[articulation.index[joint.name]] = 1 / ratio / len(motors)
        self._sides = {
            articulation.links[link.name]: np.sign(
                transform(gripper.T_grasp_gripper(0) @ at_rest[link.name], np.concatenate(link.shapes))[:, 1].mean()
            )
            for link in moving
            if link.shapes
        }
        self.goal = self.position

    @property
    def position(self) -> float:
        return float(self._weights.dot(self._body.qpos))

    @property
    def gap(self) -> float:
        return self._gripper.gap_at(self.position)

    def command(self, gap: float) -> None:
        self.goal = self._gripper.position_at(gap)

    def pinched(self, touching: set[tuple[Any, int]]) -> set[int]:
        """Of `World.touching`'s objects, those that both fingers press on."""
        left, right = ({number for link, number in touching if self._sides.get(link) == side} for side in (-1, 1))
        return (left & right) - {0}

    def drive(self) -> None:
        """Call at least sixty times a second."""
        position = self.position
        lever = float(np.interp(position, *self._levers))
        speed = max(min(25 * (self.goal - position), self._speed), -self._speed)
        for joint, ratio in self._motors:
            # A damper aimed at the vendor's speed: stalled, it presses the pad with `force`.
            joint.set_drive_properties(CENTRING * (lever / ratio) ** 2, self.force * lever / self._speed / ratio**2)
            joint.set_drive_target(ratio * position)
            joint.set_drive_velocity_target(ratio * speed)


def _component(
    link: Link, parent: physx.PhysxArticulationLinkComponent | None, friction: float, body: int
) -> physx.PhysxArticulationLinkComponent:
    component = physx.PhysxArticulationLinkComponent(parent)
    component.name = link.name
    attach(component, link.shapes, friction, link.mass if link.shapes else 0)
    if not link.shapes:
        component.mass = max(link.mass, 0.01)
        component.inertia = [component.mass * 1e-3] * 3
    for shape in component.collision_shapes:
        shape.set_collision_groups([1, 1, (2**NEIGHBOURS - 1) << body, 0])  # shapes that share a bit do not collide
        shape.min_patch_radius = shape.patch_radius = PAD_PATCH
    component.disable_gravity = True  # as a controller that compensates for the robot's own weight
    joint, spec = component.joint, link.joint
    joint.name, joint.type = spec.name, {"revolute": "revolute_unwrapped"}.get(spec.kind, spec.kind)
    T_link_axis: Array = make_pose(rotation=np.roll(basis_along(spec.axis), 1, axis=1))  # PhysX joints move about x
    joint.pose_in_child, joint.pose_in_parent = sapien.Pose(T_link_axis), sapien.Pose(spec.T_parent_joint @ T_link_axis)
    if spec.kind != "fixed":
        joint.limit, joint.friction, joint.max_velocity = [spec.limits], 0.0, spec.max_speed
    return component
