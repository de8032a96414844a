"""Rendering by SAPIEN, on a Vulkan device."""

from collections.abc import Sequence

import numpy as np
import sapien
from sapien import render

from regrad.core.arrays import Pose
from regrad.core.intrinsics import Intrinsics
from regrad.core.poses import basis_along, make_pose
from regrad.sim.render.stage import MAX_RANGE, Lighting, Picture, Prop, Skin

NEAR = 0.05
T_OPTICAL_SAPIEN = make_pose(rotation=np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]]))  # x ahead, y left, z up


class VulkanRenderer:
    def __init__(self) -> None:
        self._scene = sapien.Scene([render.RenderSystem()])
        self._entities: dict[Skin, list[sapien.Entity]] = {}
        self._lighting: Lighting | None = None
        self._lights: list[sapien.Entity] = []
        self._cameras: dict[tuple[int, int], render.RenderCameraComponent] = {}

    def set_stage(self, props: Sequence[Prop], lighting: Lighting) -> None:
        spare, self._entities, labels = self._entities, {}, {}
        for prop in props:
            entity = spare[prop.skin].pop() if spare.get(prop.skin) else self._add(_body(prop.skin))
            entity.pose = sapien.Pose(prop.pose)
            self._entities.setdefault(prop.skin, []).append(entity)
            labels[entity.per_scene_id] = prop.label
        for entities in spare.values():
            for entity in entities:
                entity.remove_from_scene()
        self._labels = np.zeros(max(labels) + 1, np.uint8)
        self._labels[list(labels)] = list(labels.values())
        if lighting is not self._lighting:
            self._light(lighting)

    def render(self, T_world_camera: Pose, intrinsics: Intrinsics, with_color: bool = True) -> Picture:
        size = (intrinsics.width, intrinsics.height)
        if size not in self._cameras:
            self._cameras[size] = render.RenderCameraComponent(*size)
            self._add(self._cameras[size])
        camera = self._cameras[size]
        # SAPIEN puts pixel centres at half coordinates.
        centre = (intrinsics.cx + 0.5, intrinsics.cy + 0.5)
        camera.set_perspective_parameters(NEAR, MAX_RANGE, intrinsics.fx, intrinsics.fy, *centre, 0)
        camera.entity.pose = sapien.Pose(T_world_camera @ T_OPTICAL_SAPIEN)
        self._scene.update_render()
        camera.take_picture()
        position = camera.get_picture("Position")
        depth = np.where(position[..., 3] < 1, -position[..., 2], np.float32(0))
        color = (camera.get_picture("Color")[..., :3].clip(0, 1) * 255).astype(np.uint8) if with_color else None
        return Picture(depth, self._labels[camera.get_picture("Segmentation")[..., 1]], color)

    def _add(self, component: sapien.Component) -> sapien.Entity:
        entity = sapien.Entity().add_component(component)
        self._scene.add_entity(entity)
        return entity

    def _light(self, lighting: Lighting) -> None:
        for entity in self._lights:
            entity.remove_from_scene()
        self._lighting, self._lights = lighting, []
        self._scene.ambient_light = [lighting.ambient] * 3
        for direction, color in zip(lighting.directions, lighting.colors, strict=True):
            light = render.RenderDirectionalLightComponent()
            light.color = color * np.pi  # its diffuse term divides by π
            light.shadow = not self._lights
            light.shadow_near, light.shadow_far, light.shadow_half_size = -3, 3, 1.5
            self._lights.append(self._add(light))
            self._lights[-1].pose = sapien.Pose(make_pose(rotation=np.roll(basis_along(-direction), 1, axis=1)))


def _body(skin: Skin) -> render.RenderBodyComponent:
    material = render.RenderMaterial()
    rgba = np.dstack([skin.texture, np.full(skin.texture.shape[:2], 255, np.uint8)])
    material.base_color_texture = render.RenderTexture2D(rgba, "R8G8B8A8Unorm", 1, "nearest", "edge", srgb=True)
    corners = skin.triangles.reshape(-1, 3)
    faces = np.arange(len(corners), dtype=np.uint32).reshape(-1, 3)
    normals = np.repeat(skin.normals, 3, axis=0)
    shape = render.RenderShapeTriangleMesh(corners, faces, normals, skin.uv.reshape(-1, 2), material)
    return render.RenderBodyComponent().attach(shape)
