"""The page's 3D view."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import viser

from regrad.core.arrays import Array
from regrad.core.poses import invert, quaternion_of, transform
from regrad.core.scene import Scene
from regrad.perception.tabletop import Tabletop
from regrad.robots.model import hull_triangles
from regrad.robots.robot import TOOL, Robot
from regrad.view import shapes

CLICK_REACH = 0.012  # m between the pointer's ray and an object
ARM_COLOR, HAND_COLOR = (200, 208, 216), (90, 94, 100)
VIEW_DISTANCE = 0.95  # m


class Stage:
    """Everything hangs under one frame, which turns a scene without a camera pose upright."""

    def __init__(self, server: viser.ViserServer, on_click: Callable[[int], None]) -> None:
        self._server, self._root = server, server.scene.add_frame("/world", show_axes=False)
        self._scene: Scene | None = None
        self._T_page_scene = np.eye(4)
        self._drawn: dict[str, list[Any]] = {}
        self._links: dict[str, Any] = {}

        @server.scene.on_click()
        def _(event: Any) -> None:
            if clicked := self._object_on(event.ray_origin, event.ray_direction):
                on_click(clicked)

    def show_scene(self, scene: Scene, selected: int | None) -> None:
        is_new = self._scene is None or (scene.frame.T_base_camera is None and scene is not self._scene)
        self._scene = scene
        if scene.frame.T_base_camera is None:
            self._T_page_scene = invert(Tabletop(scene.frame, scene.plane).T_scene_table)
        _place(self._root, self._T_page_scene)
        points, colors = shapes.cloud(scene, selected)
        size = 2.6 * float(np.median(scene.frame.depth[scene.frame.depth > 0])) / 525
        self._server.scene.add_point_cloud("/world/cloud", points, colors, point_size=size, precision="float32")
        if is_new:
            centres = [scene.centre(i) for i in scene.ids] or [np.median(points, axis=0)]
            self.aim(
                *transform(self._T_page_scene, np.array([np.mean(centres, axis=0), scene.frame.T_scene_camera[:3, 3]]))
            )

    def aim(self, target: Array, toward: Array, distance: float = VIEW_DISTANCE) -> None:
        """From the side that `toward` is on, a little lower and to one side."""
        azimuth = np.arctan2(*(toward - target)[1::-1]) + 0.35
        position = target + distance * np.array([0.8 * np.cos(azimuth), 0.8 * np.sin(azimuth), 0.6])
        cameras: list[Any] = [client.camera for client in self._server.get_clients().values()]
        for camera in (self._server.initial_camera, *cameras):
            camera.position, camera.look_at = position, target

    def draw(self, layer: str, drawn: Sequence[shapes.Shape]) -> None:
        """Replace a layer's shapes."""
        for handle in self._drawn.pop(layer, []):
            handle.remove()
        self._drawn[layer] = [self._add(f"/world/{layer}_{k}", shape) for k, shape in enumerate(drawn)]

    def show_robot(self, robot: Robot, joints: Array, gap: float) -> None:
        poses = robot.link_poses(joints, gap)
        for k, link in enumerate(robot.model.links):
            if link.shapes and link.name not in self._links:
                color = HAND_COLOR if robot.bodies[link.name] == TOOL else ARM_COLOR
                self._links[link.name] = self._mesh(
                    f"/world/link_{k}", np.concatenate([*map(hull_triangles, link.shapes)]), color
                )
        with self._server.atomic():
            for name, handle in self._links.items():
                _place(handle, poses[name])

    def _add(self, name: str, shape: shapes.Shape) -> Any:
        if isinstance(shape, shapes.Label):
            return self._server.scene.add_label(name, shape.text, position=shape.position, anchor="bottom-center")
        if isinstance(shape, shapes.Lines):
            return self._server.scene.add_line_segments(
                name, shape.segments, np.array(shape.color, np.uint8), thickness=0.0025
            )
        return self._mesh(name, shape.triangles, shape.color, 0.55)

    def _mesh(self, name: str, triangles: Array, color: Any, opacity: float | None = None) -> Any:
        faces = np.arange(3 * len(triangles)).reshape(-1, 3)
        return self._server.scene.add_mesh_simple(
            name, triangles.reshape(-1, 3), faces, color=color, opacity=opacity, flat_shading=True, cast_shadow=False
        )

    def _object_on(self, origin: Sequence[float], direction: Sequence[float]) -> int | None:
        """The first that the ray passes."""
        hits = {}
        for i in self._scene.ids if self._scene else ():
            offsets = transform(self._T_page_scene, self._scene.points(i)) - origin  # type: ignore[union-attr]
            along, misses = offsets @ direction, np.linalg.norm(np.cross(offsets, direction), axis=1)
            if misses.min() < CLICK_REACH:
                hits[i] = (misses.min() > CLICK_REACH / 4, along[misses.argmin()])
        return min(hits, key=hits.__getitem__, default=None)


def _place(handle: Any, pose: Array) -> None:
    handle.position, handle.wxyz = pose[:3, 3], np.roll(quaternion_of(pose), 1)
