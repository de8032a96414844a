"""Between the library's types and ROS messages."""

from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs import msg as geometry
from regrad_interfaces import msg as interfaces
from regrad_interfaces.srv import Perceive
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from regrad.core.arrays import Array, Pose
from regrad.core.errors import InputError, Outcome, TaskError
from regrad.core.frame import Frame
from regrad.core.graph import SupportGraph
from regrad.core.intrinsics import Intrinsics
from regrad.core.poses import quaternion_of
from regrad.core.ros_fields import seconds_of, vector_of
from regrad.core.scene import Grasp, Scene, SceneObject
from regrad.motion.planner import Trajectory
from regrad.sensors.lens import undistorted
from regrad_ros.images import image_message, image_of

CAMERA_FRAME = "camera_optical_frame"


def time_fields(seconds: float) -> dict[str, int]:
    return dict(zip(("sec", "nanosec"), divmod(round(seconds * 1e9), 10**9), strict=True))


def xyz_fields(vector: Array) -> dict[str, float]:
    return dict(zip("xyzw", map(float, vector), strict=False))


def write_poses(poses: Sequence[Pose], messages: Sequence[geometry.Pose]) -> None:
    """A scene has hundreds. SciPy takes as long for one as for all, and a message is quicker to fill than to make."""
    turns = Rotation.from_matrix(np.array(poses)[:, :3, :3]).as_quat().tolist()
    for message, position, turn in zip(messages, np.array(poses)[:, :3, 3].tolist(), turns, strict=True):
        p, q = message.position, message.orientation
        (p.x, p.y, p.z), (q.x, q.y, q.z, q.w) = position, turn


def poses_of(messages: Sequence[geometry.Pose]) -> list[Pose]:
    poses, turns = np.tile(np.eye(4), (len(messages), 1, 1)), [one.orientation for one in messages]
    poses[:, :3, :3] = Rotation.from_quat([(q.x, q.y, q.z, q.w) for q in turns]).as_matrix()
    poses[:, :3, 3] = [vector_of(one.position) for one in messages]
    return list(poses)


def transform_message(pose: Pose, header: Header, child: str) -> geometry.TransformStamped:
    rotation = geometry.Quaternion(**xyz_fields(quaternion_of(pose)))
    transform = geometry.Transform(translation=geometry.Vector3(**xyz_fields(pose[:3, 3])), rotation=rotation)
    return geometry.TransformStamped(header=header, child_frame_id=child, transform=transform)


def info_message(camera: Intrinsics, header: Header) -> CameraInfo:
    return CameraInfo(
        header=header, width=camera.width, height=camera.height, distortion_model="plumb_bob", d=[0.0] * 5,
        k=camera.matrix.ravel(), r=np.eye(3).ravel(), p=np.pad(camera.matrix, ((0, 0), (0, 1))).ravel(),
    )  # fmt: skip


def frame_of(color: Image | None, depth: Image, info: CameraInfo, T_base_camera: Pose | None) -> Frame:
    picture = image_of(color, "rgb8") if color and color.width else None
    camera = Intrinsics.from_matrix(info.k, info.width, info.height)
    frame = Frame(picture, image_of(depth), camera, T_base_camera, check_unit=False)
    return undistorted(frame, info.distortion_model, list(info.d))


def scene_message(scene: Scene, header: Header) -> interfaces.Scene:
    frame, camera = scene.frame, Header(stamp=header.stamp, frame_id=CAMERA_FRAME)
    message = interfaces.Scene(
        header=header,
        objects=[
            interfaces.SceneObject(
                id=found.id,
                centre=geometry.Point(**xyz_fields(scene.centre(found.id))),
                grasps=[interfaces.Grasp(opening=g.opening, width=g.width, score=g.score) for g in found.grasps],
                rejection_reasons=list(found.rejected),
                rejection_counts=list(found.rejected.values()),
                blockers=list(found.blockers),
                blocker_shares=list(found.blockers.values()),
            )
            for found in scene.objects
        ],
        relations=[
            interfaces.Relation(upper=a, lower=b, probability=p) for (a, b), p in scene.graph.probabilities.items()
        ],
        order=scene.order,
        plane=scene.plane,
        color=Image() if frame.color is None else image_message(frame.color, camera),
        depth=image_message(frame.depth, camera),
        instances=image_message(scene.instances.astype(np.int32), camera),
        camera_info=info_message(frame.intrinsics, camera),
    )
    write_poses(
        [frame.T_scene_camera, *(grasp.pose for found in scene.objects for grasp in found.grasps)],
        [message.camera_pose, *(grasp.pose for found in message.objects for grasp in found.grasps)],
    )
    return message


def scene_of(message: interfaces.Scene) -> Scene:
    *poses, camera_pose = poses_of([*(g.pose for one in message.objects for g in one.grasps), message.camera_pose])
    objects = tuple(
        SceneObject(
            found.id,
            tuple(Grasp(poses.pop(0), g.opening, g.width, g.score) for g in found.grasps),
            dict(zip(found.rejection_reasons, found.rejection_counts, strict=True)),
            dict(zip(found.blockers, found.blocker_shares, strict=True)),
        )
        for found in message.objects
    )
    frame = frame_of(message.color, message.depth, message.camera_info, camera_pose)
    graph = SupportGraph({(relation.upper, relation.lower): relation.probability for relation in message.relations})
    return Scene(frame, np.array(message.plane), image_of(message.instances), objects, graph)


def scene_in(reply: Perceive.Response) -> Scene:
    if reply.outcome.code != Outcome.SUCCESS:
        raise TaskError(Outcome(reply.outcome.code), reply.outcome.message)
    return scene_of(reply.scene)


def trajectory_message(trajectory: Trajectory, names: Sequence[str]) -> JointTrajectory:
    columns = trajectory.times.tolist(), trajectory.positions.tolist(), trajectory.velocities.tolist()
    points = [
        JointTrajectoryPoint(positions=positions, velocities=velocities, time_from_start=Duration(**time_fields(time)))
        for time, positions, velocities in zip(*columns, strict=True)
    ]
    return JointTrajectory(joint_names=names, points=points)


def plan_message(trajectories: Sequence[Trajectory], names: Sequence[str]) -> JointTrajectory:
    """One after the other, to be shown."""
    starts = np.cumsum([0, *(one.times[-1] for one in trajectories)])
    pieces = [
        (one.times[1:] + start, one.positions[1:], one.velocities[1:])
        for one, start in zip(trajectories, starts, strict=False)
    ]
    return trajectory_message(Trajectory(*map(np.concatenate, zip(*pieces, strict=True))), names)


def trajectory_of(message: JointTrajectory, names: Sequence[str], start: Array) -> Trajectory:
    """In the order of `names`. As a controller does, it sets off from `start` if its first point is later than now."""
    if sorted(message.joint_names) != sorted(names):
        raise InputError(f"a trajectory must name exactly the joints {', '.join(names)}")
    if not message.points or any(
        len(p.positions) != len(names) or len(p.velocities) not in (0, len(names)) for p in message.points
    ):
        raise InputError("a trajectory needs points, each with a position for every joint")
    order = [message.joint_names.index(name) for name in names]
    rows = [
        (
            seconds_of(p.time_from_start),
            np.array(p.positions)[order],
            np.array(p.velocities or [0.0] * len(names))[order],
        )
        for p in message.points
    ]
    times, positions, velocities = map(
        np.array, zip(*([(0.0, start, 0 * start)] if rows[0][0] > 0 else []), *rows, strict=True)
    )
    if len(times) < 2 or (np.diff(times) <= 0).any() or not np.isfinite([positions, velocities]).all():
        raise InputError("a trajectory's times must increase, and its values be finite")
    return Trajectory(times, positions, velocities)
