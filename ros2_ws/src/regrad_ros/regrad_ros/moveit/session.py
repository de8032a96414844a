"""The calls to moveit_py. Only the MoveIt process imports this."""

import copy
import os

import numpy as np
from geometry_msgs.msg import Point, Quaternion
from geometry_msgs.msg import Pose as PoseMessage
from moveit.core.planning_scene import PlanningScene
from moveit.core.robot_state import RobotState
from moveit.planning import MoveItPy, PlanRequestParameters
from moveit_msgs.msg import AttachedCollisionObject, CollisionObject, Constraints, JointConstraint
from shape_msgs.msg import Mesh, MeshTriangle, SolidPrimitive
from std_msgs.msg import Header

from regrad.core.arrays import Array, Pose
from regrad.core.poses import quaternion_of
from regrad.core.ros_fields import seconds_of
from regrad_ros.moveit.requests import GROUP, HELD, Follow, Held, Search, Setup, World


class Session:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._moveit = MoveItPy(
            node_name="moveit",
            name_space=f"/regrad_moveit_{os.getpid()}",
            launch_params_filepaths=[setup.parameter_file],
            provide_planning_service=False,
        )
        self._arm = self._moveit.get_planning_component(GROUP)
        self._parameters = PlanRequestParameters(self._moveit, "")
        # Plans use copies of this scene, which no topic can change and nothing locks.
        self._empty = PlanningScene(self._moveit.get_robot_model())

    def search(self, request: Search) -> tuple[Array, Array, Array] | None:
        scene = self._scene(request.world)
        start, goal = (self._state(scene, q, request.world.hand_joints) for q in (request.start, request.goal))
        # After a refusal, plan() would use the start, the goal or the room of the request before.
        _require(self._arm.set_start_state(robot_state=start), "the start")
        _require(self._arm.set_goal_state(robot_state=goal), "the goal")
        _require(self._arm.set_path_constraints(self._constraints(request.room)), "the room to search in")
        result = self._arm.plan(single_plan_parameters=self._parameters, planning_scene=scene)
        if not result:  # it may carry a trajectory all the same
            return None
        message = result.trajectory.get_robot_trajectory_msg().joint_trajectory
        order = [message.joint_names.index(name) for name in self._setup.joints]
        return (
            np.array([seconds_of(point.time_from_start) for point in message.points]),
            np.array([point.positions for point in message.points])[:, order],
            np.array([point.velocities for point in message.points])[:, order],
        )

    def follow(self, request: Follow) -> list[Array]:
        state, path = self._state(self._empty, request.start, {}), []
        for flange in request.flanges:
            if not state.set_from_ik(GROUP, _pose(flange), self._setup.flange):
                break
            positions = state.joint_positions
            path.append(np.array([positions[name] for name in self._setup.joints]))
        return path

    def _state(self, scene: PlanningScene, joints: Array, hand_joints: dict[str, float]) -> RobotState:
        state = copy.deepcopy(scene.current_state)  # a new state would hold nothing
        # set_joint_group_positions crashes with NumPy 2.
        state.joint_positions = dict(zip(self._setup.joints, joints.tolist(), strict=True)) | hand_joints
        state.update()
        return state

    def _scene(self, world: World) -> PlanningScene:
        scene = copy.deepcopy(self._empty)
        for name, boxes in world.solids.items():
            if len(boxes):
                scene.apply_collision_object(_solid(name, boxes, self._setup.base))
                _require(scene.knows_frame_transform(name), name)
        if world.held:
            _require(scene.process_attached_collision_object(_attached(world.held, self._setup.flange)), HELD)
        for first, second in world.may_touch:
            scene.allowed_collision_matrix.set_entry(first, second, True)
        return scene

    def _constraints(self, room: Array) -> Constraints:
        middles, reaches = room.mean(axis=0).tolist(), ((room[1] - room[0]) / 2).tolist()
        return Constraints(
            joint_constraints=[
                JointConstraint(
                    joint_name=name, position=middle, tolerance_above=reach, tolerance_below=reach, weight=1.0
                )
                for name, middle, reach in zip(self._setup.joints, middles, reaches, strict=True)
            ]
        )


def _require(is_accepted: bool, what: str) -> None:
    if not is_accepted:
        raise RuntimeError(f"moveit_py did not accept {what}")


def _solid(name: str, boxes: Array, frame: str) -> CollisionObject:
    """Primitives, because a mesh is hollow."""
    return CollisionObject(
        id=name,
        header=Header(frame_id=frame),
        primitives=[SolidPrimitive(type=SolidPrimitive.BOX, dimensions=(high - low).tolist()) for low, high in boxes],
        primitive_poses=[PoseMessage(position=_point(centre)) for centre in boxes.mean(axis=1)],
    )


def _attached(held: Held, flange: str) -> AttachedCollisionObject:
    """A mesh serves here: obstacles are solid, and none gets inside without crossing it."""
    triangles = [MeshTriangle(vertex_indices=corners) for corners in held.triangles.tolist()]
    mesh = Mesh(vertices=[_point(vertex) for vertex in held.vertices], triangles=triangles)
    body = CollisionObject(id=HELD, header=Header(frame_id=flange), meshes=[mesh], mesh_poses=[PoseMessage()])
    return AttachedCollisionObject(link_name=flange, object=body, touch_links=held.touch_links)


def _point(vector: Array) -> Point:
    x, y, z = vector.tolist()
    return Point(x=x, y=y, z=z)


def _pose(pose: Pose) -> PoseMessage:
    x, y, z, w = quaternion_of(pose).tolist()
    return PoseMessage(position=_point(pose[:3, 3]), orientation=Quaternion(x=x, y=y, z=z, w=w))
