"""VMRN: each pair of objects is classified from one picture's features in their two boxes and in the boxes' union."""

from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, nn

from regrad.core.arrays import Array
from regrad.core.choices import RelationMethod
from regrad.core.errors import InputError
from regrad.core.graph import SupportGraph
from regrad.perception.cloud import Cloud
from regrad.perception.learned.mask_net import Residual, conv_layer
from regrad.perception.learned.relations import MIN_PROBABILITY
from regrad.perception.learned.weights import load_weights, tensors

SIDE = 160  # pixels of the network's picture
MARGIN = 0.06  # of the pile's size, on each side
BINS = 7
WIDTH = 48
NONE, CHILD, PARENT = range(3)
"""What the first object is to the second. A child rests on its parent."""
DARKEST = 0.15  # of white; holes are black
MIN_DEPTH_RANGE, BEHIND = 0.15, 0.03  # m


@dataclass(frozen=True, eq=False)
class Window:
    """A square of the image around all the objects."""

    corner: Array
    side: int
    boxes: Array
    """(N, 2, 2) each object's first and last x and y, from 0 to 1 across the square."""

    @classmethod
    def around(cls, instances: Array, ids: list[int]) -> "Window":
        found = ndimage.find_objects(instances)
        boxes = np.array([[(axis.start, axis.stop) for axis in found[i - 1][::-1]] for i in ids]).transpose(0, 2, 1)
        low, high = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
        side = round((high - low).max() * (1 + 2 * MARGIN))
        corner = (low + high - side) // 2
        return cls(corner, side, ((boxes - corner) / side).astype(np.float32))

    def cut(self, image: Array) -> Array:
        """Black where the square reaches past the image."""
        shift = np.column_stack([np.eye(2), -self.corner])
        return np.asarray(cv2.warpAffine(image, shift, (self.side, self.side), flags=cv2.INTER_NEAREST))


def grey_depth(depth: Array, instances: Array) -> Array:
    """The paper treats depth as a grey picture. Near is white, and the greys span the objects' depths."""
    near, far = np.percentile(depth[instances > 0], (0.1, 99.9)) + np.array([0, BEHIND])
    grey = np.interp(depth, (min(near, far - MIN_DEPTH_RANGE), far), (255, 255 * DARKEST))
    return np.where(depth > 0, grey, 0).astype(np.uint8)


def shrunk(picture: Array, side: int = SIDE) -> Array:
    return np.asarray(cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA))


class Vmrn(nn.Module):
    def __init__(self, method: RelationMethod) -> None:
        super().__init__()
        self.backbone = nn.Sequential(
            conv_layer(3 if method == RelationMethod.VMRN_RGB else 1, 16, 4, 2), conv_layer(16, 40, 4, 2),
            Residual(40, 1), conv_layer(40, 64, 4, 2), Residual(64, 2), Residual(64, 1), conv_layer(64, WIDTH, 1),
        )  # fmt: skip
        self.object_branch, self.union_branch = _branch(WIDTH), _branch(WIDTH + 2)
        self.mix = nn.Sequential(nn.LayerNorm(3 * 128), nn.ReLU(), nn.Linear(3 * 128, 192), nn.ReLU())
        self.head = nn.Linear(192, 3)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, pictures: Tensor, boxes: Tensor, pairs: Tensor) -> Tensor:
        """Logits (B, P, 3), from pictures (B, H, W, C) of 0 to 255, boxes (B, N, 2, 2) and indices (B, P, 2)."""
        features = self.backbone(pictures.permute(0, 3, 1, 2) / 64 - 2)
        image = torch.arange(len(boxes), device=boxes.device)[:, None, None]
        ends = boxes[image, pairs]
        unions = torch.stack([ends[:, :, :, 0].amin(dim=2), ends[:, :, :, 1].amax(dim=2)], dim=2)
        # Pooling loses where the two boxes lie in their union, so that is drawn into it.
        inside = (ends - unions[:, :, None, :1]) / unions.diff(dim=2)[:, :, None]
        across, down = _overlaps(inside[..., None], _edges(boxes, BINS)).unbind(3)
        drawn = (down[..., None] * across[..., None, :]).flatten(0, 1) * (2 * BINS**2)
        together = self.union_branch(torch.cat([_pooled(features, unions), drawn], dim=1))
        alone = self.object_branch(_pooled(features, boxes)).unflatten(0, boxes.shape[:2])[image, pairs]
        joined = torch.cat([together.unflatten(0, pairs.shape[:2]), alone.flatten(2)], dim=2)
        return torch.as_tensor(self.head(self.mix(joined)))


def _branch(inputs: int) -> nn.Sequential:
    return nn.Sequential(conv_layer(inputs, 48), conv_layer(48, 64, 4, 2), nn.Flatten(), nn.Linear(64 * 9, 128))


def _edges(like: Tensor, count: int) -> Tensor:
    return torch.linspace(0, 1, count + 1, device=like.device)


def _overlaps(spans: Tensor, edges: Tensor) -> Tensor:
    """How much of each cell between the edges lies in each span. A span's ends are on the third axis from last."""
    starts, stops = spans.unbind(-3)
    return (torch.minimum(stops, edges[1:]) - torch.maximum(starts, edges[:-1])).clamp(min=0)


def _pooled(features: Tensor, boxes: Tensor) -> Tensor:
    """(B × N, C, BINS, BINS) the mean of the features in each bin of each box."""
    cuts = boxes[:, :, 0, :, None] + boxes.diff(dim=2)[:, :, 0, :, None] * _edges(boxes, BINS)
    bins = torch.stack([cuts[..., :-1], cuts[..., 1:]], dim=3)[..., None]
    across, down = nn.functional.normalize(_overlaps(bins, _edges(boxes, features.shape[-1])), 1, -1).unbind(2)
    rows = torch.einsum("bniy,bcyx->bnixc", down, features)
    return (across[:, :, None] @ rows).flatten(0, 1).permute(0, 3, 1, 2)


class VmrnRelations:
    def __init__(self, method: RelationMethod, folder: Path | None = None) -> None:
        self._method, self._net = method, load_weights(Vmrn(method), method, folder)

    @torch.inference_mode()
    def relate(self, cloud: Cloud) -> SupportGraph:
        ids, frame = list(cloud.members), cloud.table.frame
        if self._method == RelationMethod.VMRN_RGB and frame.color is None:
            raise InputError(f"{self._method} needs a colour image; for depth alone use {RelationMethod.VMRN_DEPTH}")
        if len(ids) < 2:
            return SupportGraph({})
        window, pairs = Window.around(cloud.instances, ids), np.array(list(permutations(range(len(ids)), 2)))
        if self._method == RelationMethod.VMRN_RGB and frame.color is not None:
            picture = shrunk(window.cut(frame.color))
        else:
            picture = shrunk(grey_depth(window.cut(frame.depth), window.cut(cloud.instances)))[..., None]
        chances = np.zeros((len(ids), len(ids), 3))
        chances[*pairs.T] = self._net(*tensors(a[None] for a in (picture, window.boxes, pairs)))[0].softmax(1).cpu()
        rests = (chances[..., CHILD] + chances[..., PARENT].T) / 2
        return SupportGraph({(ids[a], ids[b]): float(rests[a, b]) for a, b in np.argwhere(rests >= MIN_PROBABILITY)})
