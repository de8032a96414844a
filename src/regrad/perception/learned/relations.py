"""The support graph by a graph network: a pair is judged from where it meets, then in the light of the others."""

from pathlib import Path

import torch
from torch import Tensor, nn

from regrad.core.graph import SupportGraph
from regrad.perception.cloud import Cloud
from regrad.perception.learned import relation_inputs as inputs
from regrad.perception.learned.weights import load_weights, tensors

WIDTH, POINT_WIDTH = 112, 64
ROUNDS = 4
OBJECT_HINTS = 5
DROPOUT = 0.1
MIN_PROBABILITY = 0.02  # lower ones are left out of the graph


def _mlp(inputs: int, hidden: int, outputs: int, dropout: float = 0.0) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.ReLU(inplace=True), nn.Dropout(dropout), nn.Linear(hidden, outputs)
    )


class _Encoder(nn.Module):
    def __init__(self, point_features: int, features: int) -> None:
        super().__init__()
        self.points, self.mix = (
            _mlp(point_features, POINT_WIDTH, POINT_WIDTH),
            _mlp(2 * POINT_WIDTH + features, WIDTH, WIDTH, DROPOUT),
        )

    def forward(self, points: Tensor, features: Tensor) -> Tensor:
        each = self.points(points)
        return torch.as_tensor(self.mix(torch.cat([each.max(dim=1).values, each.mean(dim=1), features], dim=1)))


class RelationNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.object_encoder = _Encoder(inputs.OBJECT_POINT_FEATURES, inputs.OBJECT_FEATURES)
        self.pair_encoder = _Encoder(inputs.PAIR_POINT_FEATURES, inputs.PAIR_FEATURES)
        self.pair_steps = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(4 * WIDTH), _mlp(4 * WIDTH, WIDTH, WIDTH, DROPOUT)) for _ in range(ROUNDS)
        )
        self.object_steps = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(3 * WIDTH), _mlp(3 * WIDTH, WIDTH, WIDTH, DROPOUT)) for _ in range(ROUNDS - 1)
        )
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2))
        self.object_head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, OBJECT_HINTS))
        self.gate = nn.Linear(WIDTH, 1)
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))

    def forward(
        self, object_points: Tensor, objects: Tensor, pair_points: Tensor, pairs: Tensor, ends: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """For each ordered pair, the logit that the first rests on the second. Then what is learnt only as a help:
        the logit that the two touch, and hints of each object's hidden shape."""
        nodes, edges = self.object_encoder(object_points, objects), self.pair_encoder(pair_points, pairs)
        first, second = ends.T
        for step, update in enumerate(self.pair_steps):
            if step:
                strongest = torch.zeros_like(nodes).scatter_reduce(0, first[:, None].expand_as(edges), edges, "amax")
                total = torch.zeros_like(nodes).index_add(0, first, edges * self.gate(edges).sigmoid() / 2)
                nodes = nodes + self.object_steps[step - 1](torch.cat([nodes, strongest, total], dim=1))
            reverse = edges.unflatten(0, (-1, 2)).flip(1).flatten(0, 1)
            edges = edges + update(torch.cat([edges, reverse, nodes[first], nodes[second]], dim=1))
        scale, shift = self.get_buffer("calibration")
        rests, touches = self.head(edges).T
        return rests * scale + shift, touches, self.object_head(nodes)


class LearnedRelations:
    def __init__(self, folder: Path | None = None) -> None:
        self._net = load_weights(RelationNet(), "relations", folder)

    @torch.inference_mode()
    def relate(self, cloud: Cloud) -> SupportGraph:
        ids = list(cloud.members)
        if len(ids) < 2 or not len((given := inputs.relation_inputs(cloud)).ends):
            return SupportGraph({})
        logits = self._net(*tensors(vars(given).values()))[0]
        pairs = zip(given.ends.tolist(), logits.sigmoid().tolist(), strict=True)
        return SupportGraph({(ids[upper], ids[lower]): p for (upper, lower), p in pairs if p >= MIN_PROBABILITY})
