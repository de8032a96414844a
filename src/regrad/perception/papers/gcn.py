"""PFN's Grasp Configuration Network: a map of where to grasp, and a map of how, over classes found by k-means."""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from regrad.core.arrays import Array, Pose, unit
from regrad.core.poses import UP, transform
from regrad.perception.cloud import Cloud
from regrad.perception.learned.mask_inputs import MaskInputs, pile_inputs
from regrad.perception.learned.mask_net import WIDTHS, UNet
from regrad.perception.learned.weights import load_weights, tensors

CLASSES = 300
DEPTH_UNIT = 0.045  # m that count as much as a radian
LEVELS = 4  # of the U-Net that the configuration is read from
PLACES, CLASSES_PER_PLACE = 200, 6
PEAK = 3  # pixels across a place
MIN_LOCATION = 0.05
SURE_CLASS = 0.1  # the probability from which a class takes nothing off its place's score


class Gcn(UNet):
    def __init__(self) -> None:
        super().__init__()
        self.location_head = nn.Conv2d(WIDTHS[0], 4, 1)
        self.mix = nn.Sequential(
            nn.Linear(sum(WIDTHS[:LEVELS]), 256), nn.LayerNorm(256), nn.ReLU(), nn.Linear(256, 192), nn.ReLU()
        )
        self.class_head = nn.Linear(192, CLASSES)
        self.register_buffer("classes", torch.zeros(CLASSES * 13))  # flat, so that it is saved at full precision
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @property
    def centres(self) -> Tensor:
        return self.get_buffer("classes").view(CLASSES, -1)

    def forward(self, images: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        levels = self.levels(images)
        return self.locations(levels), self.configurations(levels, places)

    def locations(self, levels: list[Tensor]) -> Tensor:
        """(B, H, W) logits."""
        return nn.functional.pixel_shuffle(self.location_head(levels[0]), 2)[:, 0]

    def configurations(self, levels: list[Tensor], places: Tensor) -> Tensor:
        """(B, N, CLASSES) logits: the configuration map, worked out only at these rows and columns (B, N, 2)."""
        grid = ((places.flip(2) + 0.5) / places.new_tensor(levels[0].shape[:1:-1]) - 1)[:, None]
        read = [nn.functional.grid_sample(level, grid, align_corners=False)[:, :, 0] for level in levels[:LEVELS]]
        return torch.as_tensor(self.class_head(self.mix(torch.cat(read, dim=1).transpose(1, 2))))


def image_axes(T_table_camera: Pose) -> Array:
    """Level axes, whose y points to the image's left."""
    left = unit(-T_table_camera[:3, 0] * [1, 1, 0] + 1e-9)
    return np.column_stack([np.cross(left, UP), left, UP])


def surface_depth(depth: Array, inputs: MaskInputs) -> Array:
    """At each of the network's pixels, the nearest depth around it."""
    return np.asarray(cv2.erode(depth.ravel()[inputs.source], np.ones((3, 3))))


def configurations_of(rotations: Array, behind: Array) -> Array:
    """(N, 13) the approach, the closing direction without its sign, and how far behind the surface the grasp is."""
    closing = rotations[:, :, 1, None] * rotations[:, None, :, 1] / 2**0.5
    return np.column_stack([rotations[:, :, 2], closing.reshape(-1, 9), behind / DEPTH_UNIT]).astype(np.float32)


def grasps_of(configurations: Array) -> tuple[Array, Array]:
    """The inverse of `configurations_of`, also for a mean of several."""
    closing = np.linalg.eigh(configurations[:, 3:12].reshape(-1, 3, 3))[1][..., -1]
    across = unit(np.cross(closing, configurations[:, :3]))
    return np.stack([across, closing, np.cross(across, closing)], axis=-1), configurations[:, 12] * DEPTH_UNIT


class GcnPoses:
    def __init__(self, folder: Path | None = None) -> None:
        self._net = load_weights(Gcn(), "gcn", folder)
        self._rotations, self._behind = grasps_of(self._net.centres.cpu().numpy().astype(float))

    @torch.inference_mode()
    def __call__(self, cloud: Cloud) -> tuple[Array, Array]:
        table, (window, inputs) = cloud.table, pile_inputs(cloud.table, cloud.instances > 0)
        levels = self._net.levels(*tensors([inputs.features[None]]))
        location = self._net.locations(levels)[0].sigmoid().cpu().numpy()
        peaks = np.argwhere((location == cv2.dilate(location, np.ones((PEAK, PEAK)))) & (location > MIN_LOCATION))
        peaks = peaks[np.argsort(-location[*peaks.T])[:PLACES]]
        if not len(peaks):
            return np.zeros((0, 4, 4)), np.zeros(0)
        logits = self._net.configurations(levels, *tensors([peaks[None].astype(np.float32)]))[0]
        chances, classes = (values.cpu().numpy().ravel() for values in logits.softmax(1).topk(CLASSES_PER_PLACE))
        peaks, depth = np.repeat(peaks, CLASSES_PER_PLACE, axis=0), table.frame.depth[window]
        rays = cv2.resize(table.frame.intrinsics.rays[window], location.shape[::-1])[*peaks.T]
        depths = surface_depth(depth, inputs)[*peaks.T] + self._behind[classes]
        poses = np.tile(np.eye(4), (len(peaks), 1, 1))
        poses[:, :3, :3] = image_axes(table.T_table_camera) @ self._rotations[classes]
        poses[:, :3, 3] = transform(table.T_table_camera, rays * depths[:, None])
        return poses, location[*peaks.T] * np.minimum(chances / SURE_CLASS, 1) ** 0.25
