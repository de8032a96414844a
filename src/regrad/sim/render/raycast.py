"""Rendering by ray casting, which needs no graphics device."""

from collections.abc import Sequence

import numpy as np
import open3d as o3d

from regrad.core.arrays import Array, Pose
from regrad.core.frame import Intrinsics
from regrad.core.jit import jit
from regrad.core.poses import transform
from regrad.sim.render.stage import GAMMA, MAX_RANGE, Lighting, Picture, Prop

SHADOW_BIAS = 5e-4  # m; lifts a shadow ray off the surface it starts on
BACKGROUND = 200


class RaycastRenderer:
    def set_stage(self, props: Sequence[Prop], lighting: Lighting) -> None:
        corners = np.concatenate([transform(prop.pose, prop.skin.triangles.reshape(-1, 3)) for prop in props])
        self._scene = o3d.t.geometry.RaycastingScene(nthreads=1)
        faces = np.arange(len(corners), dtype=np.uint32).reshape(-1, 3)
        self._scene.add_triangles(o3d.core.Tensor(corners.astype(np.float32)), o3d.core.Tensor(faces))
        self._props, self._lighting = props, lighting
        self._owners = np.repeat(np.arange(len(props)), [len(prop.skin.triangles) for prop in props])
        self._labels = np.append(np.array([prop.label for prop in props], np.uint8)[self._owners], np.uint8(0))

    def render(self, T_world_camera: Pose, intrinsics: Intrinsics, with_color: bool = True) -> Picture:
        rays = _camera_rays(intrinsics.rays.reshape(-1, 3), T_world_camera)
        hits = self._scene.cast_rays(o3d.core.Tensor.from_numpy(rays), nthreads=1)
        distance = hits["t_hit"].numpy()
        seen = distance < MAX_RANGE
        depth = np.where(seen, distance, np.float32(0))
        faces = np.where(seen, hits["primitive_ids"].numpy().view(np.int32), -1)
        size = (intrinsics.height, intrinsics.width)
        color = self._color(rays, depth, faces, hits["primitive_uvs"].numpy()).reshape(*size, 3) if with_color else None
        return Picture(depth.reshape(size), self._labels[faces].reshape(size), color)

    def _color(self, rays: Array, depth: Array, faces: Array, weights: Array) -> Array:
        lighting, skins = self._lighting, [prop.skin for prop in self._props]
        normals = np.concatenate([prop.skin.normals @ prop.pose[:3, :3].T for prop in self._props])
        shadow_rays = o3d.core.Tensor.from_numpy(_shadow_rays(rays, depth, lighting.directions[0]))
        shadowed = self._scene.test_occlusions(shadow_rays, tnear=SHADOW_BIAS, nthreads=1).numpy()
        # A face has one brightness for each side and for light and shade, so the costly power is taken per face.
        direct = np.maximum(np.stack([normals, -normals]) @ lighting.directions.T, 0)
        lit = np.stack([direct @ lighting.colors, direct[..., 1:] @ lighting.colors[1:]])
        gain = (lighting.ambient + lit) ** (1 / GAMMA)
        sides = np.array([len(skin.texture) for skin in skins])
        starts = np.cumsum(sides**2) - sides**2
        texels = np.concatenate([skin.texture.reshape(-1, 3) for skin in skins])
        uv = np.concatenate([skin.uv for skin in skins])
        return _shade(
            rays, faces, weights, shadowed, normals, gain, uv, starts[self._owners], sides[self._owners], texels
        )


@jit
def _camera_rays(directions: Array, T_world_camera: Pose) -> Array:
    rays = np.empty((len(directions), 6), np.float32)
    for i in range(len(directions)):
        for k in range(3):
            row = T_world_camera[k]
            rays[i, k] = row[3]
            rays[i, 3 + k] = row[0] * directions[i, 0] + row[1] * directions[i, 1] + row[2]
    return rays


@jit
def _shadow_rays(rays: Array, depth: Array, to_light: Array) -> Array:
    shadow_rays = np.empty_like(rays)
    for i in range(len(rays)):
        for k in range(3):
            shadow_rays[i, k] = rays[i, k] + rays[i, 3 + k] * depth[i]
            shadow_rays[i, 3 + k] = to_light[k]
    return shadow_rays


@jit
def _shade(
    rays: Array, faces: Array, weights: Array, shadowed: Array, normals: Array, gain: Array,
    uv: Array, starts: Array, sides: Array, texels: Array,
) -> Array:  # fmt: skip
    color = np.full((len(faces), 3), BACKGROUND, np.uint8)
    for i, face in enumerate(faces):
        if face < 0:
            continue
        b, c, side = weights[i, 0], weights[i, 1], sides[face]
        u = (1 - b - c) * uv[face, 0, 0] + b * uv[face, 1, 0] + c * uv[face, 2, 0]
        v = (1 - b - c) * uv[face, 0, 1] + b * uv[face, 1, 1] + c * uv[face, 2, 1]
        texel = starts[face] + min(int(v * side), side - 1) * side + min(int(u * side), side - 1)
        behind = rays[i, 3] * normals[face, 0] + rays[i, 4] * normals[face, 1] + rays[i, 5] * normals[face, 2] > 0
        for k in range(3):
            color[i, k] = min(texels[texel, k] * gain[int(shadowed[i]), int(behind), face, k], 255)
    return color
