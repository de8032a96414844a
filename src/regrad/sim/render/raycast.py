"""Rendering without a graphics device: the camera's rays by a rasteriser, and the light's by Embree."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import open3d as o3d

from regrad.core.arrays import Array, Pose
from regrad.core.intrinsics import Intrinsics
from regrad.core.jit import jit
from regrad.core.poses import invert, transform
from regrad.sim.render.raster import rasterise
from regrad.sim.render.stage import GAMMA, MAX_RANGE, Lighting, Picture, Prop

SHADOW_BIAS = 5e-4  # m; lifts a shadow ray off the surface it starts on
BACKGROUND = 200


class RaycastRenderer:
    def set_stage(self, props: Sequence[Prop], lighting: Lighting) -> None:
        self._stage = _Stage(props, lighting)

    def render(self, T_world_camera: Pose, intrinsics: Intrinsics, with_color: bool = True) -> Picture:
        stage = self._stage
        projected = transform(invert(T_world_camera), stage.corners) @ intrinsics.matrix.T
        depth, faces, weights = rasterise(projected.reshape(-1, 3, 3), intrinsics.height, intrinsics.width, MAX_RANGE)
        color = None
        if with_color:
            color = stage.color(T_world_camera[:3, 3], intrinsics.unproject(depth, T_world_camera), faces, weights)
        return Picture(depth, stage.labels.take(faces), color)


class _Stage:
    def __init__(self, props: Sequence[Prop], lighting: Lighting) -> None:
        self.corners = np.concatenate([transform(prop.pose, prop.skin.triangles.reshape(-1, 3)) for prop in props])
        self._props, self._lighting = props, lighting
        self._owners = np.repeat(np.arange(len(props)), [len(prop.skin.triangles) for prop in props])
        self.labels = np.append(np.array([prop.label for prop in props], np.uint8)[self._owners], np.uint8(0))

    @cached_property
    def _occluders(self) -> o3d.t.geometry.RaycastingScene:
        scene, faces = o3d.t.geometry.RaycastingScene(nthreads=1), np.arange(len(self.corners), dtype=np.uint32)
        scene.add_triangles(o3d.core.Tensor(self.corners.astype(np.float32)), o3d.core.Tensor(faces.reshape(-1, 3)))
        return scene

    def color(self, eye: Array, points: Array, faces: Array, weights: Array) -> Array:
        lighting, skins = self._lighting, [prop.skin for prop in self._props]
        normals = np.concatenate([prop.skin.normals @ prop.pose[:3, :3].T for prop in self._props])
        rays = o3d.core.Tensor.from_numpy(_shadow_rays(points.reshape(-1, 3), lighting.directions[0]))
        shadowed = self._occluders.test_occlusions(rays, tnear=SHADOW_BIAS, nthreads=1).numpy()
        # A face has one brightness in the light and one in the shade, so the costly power is taken per face.
        normals *= np.sign(np.einsum("ij,ij->i", normals, eye - self.corners[::3]))[:, None]
        direct = np.maximum(normals @ lighting.directions.T, 0)
        lit = np.stack([direct @ lighting.colors, direct[..., 1:] @ lighting.colors[1:]])
        gain = (lighting.ambient + lit) ** (1 / GAMMA)
        sides = np.array([len(skin.texture) for skin in skins])
        starts = np.cumsum(sides**2) - sides**2
        texels = np.concatenate([skin.texture.reshape(-1, 3) for skin in skins])
        uv = np.concatenate([skin.uv for skin in skins])
        shading = shadowed, gain, uv, starts[self._owners], sides[self._owners], texels
        return _shade(faces.ravel(), weights.reshape(-1, 2), *shading).reshape(points.shape)


@jit
def _shadow_rays(points: Array, to_light: Array) -> Array:
    rays = np.empty((len(points), 6), np.float32)
    for i in range(len(points)):
        for k in range(3):
            rays[i, k], rays[i, 3 + k] = points[i, k], to_light[k]
    return rays


@jit
def _shade(
    faces: Array, weights: Array, shadowed: Array, gain: Array, uv: Array, starts: Array, sides: Array, texels: Array
) -> Array:
    color = np.full((len(faces), 3), BACKGROUND, np.uint8)
    for i, face in enumerate(faces):
        if face < 0:
            continue
        b, c, side = weights[i, 0], weights[i, 1], sides[face]
        u = (1 - b - c) * uv[face, 0, 0] + b * uv[face, 1, 0] + c * uv[face, 2, 0]
        v = (1 - b - c) * uv[face, 0, 1] + b * uv[face, 1, 1] + c * uv[face, 2, 1]
        texel = starts[face] + min(int(v * side), side - 1) * side + min(int(u * side), side - 1)
        for k in range(3):
            color[i, k] = min(texels[texel, k] * gain[int(shadowed[i]), face, k], 255)
    return color
