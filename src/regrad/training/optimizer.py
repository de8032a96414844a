"""Muon for weight matrices, which needs far fewer steps than Adam here. torch's own takes no convolutions."""

import torch
from torch import Tensor, nn

MOMENTUM = 0.95
ADAM_SHARE = 0.3  # of the learning rate, for biases, norms and the narrow first and last layers
MIN_MATRIX_SIDE = 20


class Optimizer:
    def __init__(self, model: nn.Module, weight_decay: float) -> None:
        self._weight_decay = weight_decay
        named = dict(model.named_parameters())
        self._matrices = {
            name: p for name, p in named.items()
            if p.ndim > 1 and min(len(p), p[0].numel()) >= MIN_MATRIX_SIDE and "head" not in name
        }  # fmt: skip
        self._momenta = {name: torch.zeros_like(p) for name, p in self._matrices.items()}
        self._adam = torch.optim.Adam([p for name, p in named.items() if name not in self._matrices], betas=(0.9, 0.99))

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        self._adam.param_groups[0]["lr"] = ADAM_SHARE * learning_rate
        self._adam.step()
        for name, weight in self._matrices.items():
            if weight.grad is not None:
                momentum = self._momenta[name].lerp_(weight.grad, 1 - MOMENTUM)
                update = _orthogonalised(weight.grad.lerp(momentum, MOMENTUM).reshape(len(weight), -1))
                weight.mul_(1 - learning_rate * self._weight_decay).sub_(
                    update.reshape(weight.shape), alpha=learning_rate
                )

    def state(self) -> dict[str, Tensor]:
        adam = self._adam.state_dict()["state"]
        flat = {f"adam/{index}/{key}": value for index, entry in adam.items() for key, value in entry.items()}
        return flat | {f"muon/{name}": momentum for name, momentum in self._momenta.items()}

    def restore(self, state: dict[str, Tensor]) -> None:
        adam: dict[int, dict[str, Tensor]] = {}
        for key, value in state.items():
            kind, *rest = key.split("/")
            if kind == "adam":
                adam.setdefault(int(rest[0]), {})[rest[1]] = value
            elif kind == "muon":
                self._momenta[rest[0]].copy_(value)
        self._adam.load_state_dict(self._adam.state_dict() | {"state": adam})


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Newton–Schulz steps that push every singular value toward one."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    x: Tensor = matrix / (torch.linalg.norm(matrix) + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
    return x
