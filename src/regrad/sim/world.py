"""Rigid bodies in PhysX."""

from collections.abc import Container, Iterable
from itertools import permutations
from typing import Any

import numpy as np
import sapien
from sapien import physx

from regrad.core.arrays import Array, Pose
from regrad.core.poses import transform
from regrad.sim.body import Body

GRAVITY = 9.81
TIMESTEP = 1 / 240
CONTACT_OFFSET = 0.002  # m; PhysX makes contacts between shapes within the sum of their offsets
REST_SPEED = 0.002  # m/s, of a point 5 cm from the centre


class World:
    """Objects are numbered from 1 in the order they were added; fixtures have no number."""

    def __init__(self, gravity: float = GRAVITY, timestep: float = TIMESTEP, is_passive: bool = False) -> None:
        """By default PhysX keeps contacts from step to step, and a rocking bottle gains energy until it falls over.

        The robot's cell must be passive. Piles, labels and lifts keep the default, so a seed gives the same dataset.
        """
        self._is_passive = is_passive
        physx.set_scene_config(gravity=[0, 0, -gravity], enable_enhanced_determinism=True, enable_pcm=not is_passive)
        physx.set_shape_config(contact_offset=CONTACT_OFFSET, rest_offset=0)
        physx.set_body_config(solver_position_iterations=12, solver_velocity_iterations=1, sleep_threshold=5e-5)
        self.system = physx.PhysxCpuSystem()
        self.system.timestep = self.timestep = timestep
        self.scene = sapien.Scene([self.system])
        self.bodies: dict[int, Body] = {}
        self.actors: dict[int, physx.PhysxRigidDynamicComponent] = {}
        self.fixtures: list[tuple[Body, Pose]] = []

    def add_fixture(self, body: Body, pose: Pose) -> None:
        self.fixtures.append((body, pose))
        component, shape = physx.PhysxRigidStaticComponent(), body.shape
        if self._is_passive and np.allclose(np.abs(np.concatenate(shape.parts)), shape.size / 2):
            # On a convex mesh as large as a table, contacts are too coarse for a rocking thing to come to rest.
            component.attach(physx.PhysxCollisionShapeBox(shape.size / 2, _material(body.friction)))
        else:
            attach(component, shape.parts, body.friction)
        self._insert(component, pose)

    def add(self, body: Body, pose: Pose) -> int:
        actor = attach(physx.PhysxRigidDynamicComponent(), body.shape.parts, body.friction, body.mass)
        actor.linear_damping, actor.angular_damping = body.damping
        actor.max_depenetration_velocity = 0.5
        number = max(self.bodies, default=0) + 1
        self.bodies[number], self.actors[number] = body, actor
        self._insert(actor, pose)
        return number

    def _insert(self, component: physx.PhysxRigidBaseComponent, pose: Pose) -> None:
        entity = sapien.Entity().add_component(component)
        entity.pose = sapien.Pose(pose)
        self.scene.add_entity(entity)

    def remove(self, number: int) -> None:
        del self.bodies[number]
        self.actors.pop(number).entity.remove_from_scene()

    def pose(self, number: int) -> Pose:
        return np.asarray(self.actors[number].entity_pose.to_transformation_matrix(), dtype=float)

    def poses(self) -> dict[int, Pose]:
        return {number: self.pose(number) for number in self.bodies}

    def position(self, number: int) -> Array:
        return np.asarray(self.actors[number].entity_pose.p)

    def centre_of_mass(self, number: int) -> Array:
        return np.asarray((self.actors[number].entity_pose * self.actors[number].cmass_local_pose).p)

    def outline(self, number: int) -> Array:
        return transform(self.pose(number), self.bodies[number].shape.outline)

    def place(self, number: int, pose: Pose | sapien.Pose) -> None:
        """Put an object somewhere, at rest. For building and labelling scenes, never for picking."""
        actor = self.actors[number]
        actor.entity_pose = pose if isinstance(pose, sapien.Pose) else sapien.Pose(pose)
        if not actor.kinematic:
            actor.linear_velocity = actor.angular_velocity = (0, 0, 0)
            actor.wake_up()

    def step(self, count: int = 1) -> None:
        for _ in range(count):
            self.system.step()

    def touching(self, links: Container[Any]) -> set[tuple[Any, int]]:
        """Each of these links that presses on something, with that object's number, or 0 for a fixture."""
        numbers = {actor: number for number, actor in self.actors.items()}
        return {
            (link, numbers.get(other, 0))
            for contact in self.system.get_contacts()
            for link, other in permutations(contact.bodies)
            if link in links and any(point.impulse.any() for point in contact.points)
        }

    def settle(self, max_seconds: float, rest_speed: float = REST_SPEED) -> bool:
        """Run until nothing moves; False if time ran out first."""
        steps = 12
        before = [actor.entity_pose for actor in self.actors.values()]
        for _ in range(max(round(max_seconds / self.timestep / steps), 1)):
            self.step(steps)
            after = [actor.entity_pose for actor in self.actors.values()]
            # Poses, because the solver reports speeds for stacked bodies that go nowhere.
            if all(travel(a, b) < rest_speed * steps * self.timestep for a, b in zip(before, after, strict=True)):
                return True
            before = after
        return False


def travel(before: sapien.Pose, after: sapien.Pose) -> float:
    """About how far a point 5 cm from the centre has moved."""
    shift, turn = after.p - before.p, after.q - before.q
    return float((shift @ shift) ** 0.5 + 0.1 * (turn @ turn) ** 0.5)


def attach(
    component: physx.PhysxRigidBaseComponent, parts: Iterable[Array], friction: float, mass: float = 0.0
) -> physx.PhysxRigidBaseComponent:
    """Give a body its convex shapes, and spread its mass evenly through them."""
    material = _material(friction)
    for part in parts:
        component.attach(physx.PhysxCollisionShapeConvexMesh(part, (1, 1, 1), material))
    if mass:
        inertia = component.inertia * mass / component.mass
        component.mass, component.inertia = mass, inertia
    return component


def _material(friction: float) -> physx.PhysxMaterial:
    return physx.PhysxMaterial(friction, friction, 0.0)
