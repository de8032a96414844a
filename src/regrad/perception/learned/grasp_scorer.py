"""The probability that a grasp lifts its object cleanly, by a network trained on physical lifts."""

from pathlib import Path

import torch
from torch import Tensor, nn

from regrad.core.arrays import Array
from regrad.perception.cloud import Cloud
from regrad.perception.learned.grasp_inputs import ACROSS, AHEAD, ALONG, KINDS, MEASURES, grasp_inputs
from regrad.perception.learned.mask_net import conv_layer
from regrad.perception.learned.weights import device, load_weights
from regrad.perception.proposals import Proposals


class GraspNet(nn.Module):
    """A small convolutional network over the plane in which the fingers close; slices across it are channels."""

    def __init__(self) -> None:
        super().__init__()
        self.grid = nn.Sequential(
            conv_layer(len(ACROSS) * KINDS, 40, 4, 2), conv_layer(40, 40), conv_layer(40, 56, 4, 2), nn.Flatten(),
            nn.Dropout(0.1), nn.Linear(56 * (len(ALONG) // 4) * (len(AHEAD) // 4), 96),
        )  # fmt: skip
        self.measures = nn.Sequential(nn.Linear(MEASURES, 96), nn.ReLU(), nn.Linear(96, 96))
        self.mix = nn.Sequential(nn.LayerNorm(192), nn.ReLU(), nn.Linear(192, 128), nn.ReLU(), nn.Dropout(0.1))
        self.head = nn.Linear(128, 2)
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))

    def forward(self, grids: Tensor, measures: Tensor) -> Tensor:
        """Logits: the object is lifted alone, and that is also done cleanly."""
        seen = self.grid(grids.flatten(3).permute(0, 3, 1, 2) / 64)
        scale, shift = self.get_buffer("calibration")
        return torch.as_tensor(self.head(self.mix(torch.cat([seen, self.measures(measures)], dim=1))) * scale + shift)


class LearnedScorer:
    def __init__(self, folder: Path | None = None) -> None:
        self._net = load_weights(GraspNet(), "grasps", folder)

    @torch.inference_mode()
    def __call__(self, cloud: Cloud, proposals: Proposals) -> Array:
        logits = self._net(*(torch.from_numpy(array).to(device()) for array in grasp_inputs(cloud, proposals)))
        return logits[:, 1].sigmoid().cpu().numpy()  # type: ignore[no-any-return]
