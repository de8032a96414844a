"""The probability that a grasp lifts its object cleanly, by a network trained on physical lifts."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from regrad.core.arrays import Array
from regrad.perception.cloud import Cloud
from regrad.perception.learned.grasp_inputs import ACROSS, AHEAD, ALONG, KINDS, MEASURES, grasp_inputs
from regrad.perception.learned.mask_net import Residual, conv_layer
from regrad.perception.learned.weights import ready, tensors
from regrad.perception.proposals import Proposals
from regrad.robots.gripper import Gripper

BATCH = 128  # its layers stay in the cache
PADDING = 8  # torch compiles and keeps kernels for every size of batch that it meets
HINTS = 12  # measures of the true shapes in the hand, which are learnt beside the outcome


class GraspNet(nn.Module):
    """A small convolutional network over the plane in which the fingers close; slices across it are channels."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = conv_layer(len(ACROSS) * KINDS, 48, 4, 2)
        self.measures = nn.Sequential(nn.Linear(MEASURES, 128), nn.ReLU(), nn.Linear(128, 48 + 128))
        self.grid = nn.Sequential(
            conv_layer(48, 48), conv_layer(48, 64, 4, 2), Residual(64, 1), nn.Flatten(),
            nn.Linear(64 * (len(ALONG) // 4) * (len(AHEAD) // 4), 128),
        )  # fmt: skip
        self.mix = nn.Sequential(
            nn.LayerNorm(256), nn.ReLU(), nn.Linear(256, 192), nn.ReLU(), nn.Linear(192, 128), nn.ReLU()
        )
        self.head = nn.Linear(128, 2 + HINTS)
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))

    def forward(self, grids: Tensor, measures: Tensor) -> tuple[Tensor, Tensor]:
        """Logits, that the object is lifted alone and that this is also done cleanly; and the hints."""
        early, late = self.measures(measures).split([48, 128], dim=1)
        seen = self.grid(self.stem(grids.flatten(3).permute(0, 3, 1, 2) / 64) + early[..., None, None])
        logits, hints = self.head(self.mix(torch.cat([seen, late], dim=1))).split([2, HINTS], dim=1)
        scale, shift = self.get_buffer("calibration")
        return logits * scale + shift, hints


class LearnedScorer:
    def __init__(self, folder: Path | None = None) -> None:
        self._net = ready(GraspNet(), "grasps", folder)

    @torch.inference_mode()
    def __call__(self, cloud: Cloud, proposals: Proposals, gripper: Gripper) -> Array:
        padded = proposals.select(np.arange(-(-len(proposals) // PADDING) * PADDING) % len(proposals))
        batches = zip(
            *(torch.split(given, BATCH) for given in tensors(grasp_inputs(cloud, padded, gripper))), strict=True
        )
        return torch.cat([self._net(*batch)[0][:, 1] for batch in batches]).sigmoid().cpu().numpy()[: len(proposals)]
