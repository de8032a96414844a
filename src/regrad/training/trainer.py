"""The training loop that every model shares: seeded, resumable, and on several processes under torchrun."""

import atexit
import os
import time
from collections.abc import Callable, Iterable
from datetime import timedelta
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np
import torch
from numpy.random import Generator
from safetensors.torch import load_file, save
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader, Dataset

from regrad.core.arrays import Array
from regrad.core.files import write_atomically
from regrad.training.optimizer import Optimizer

WARMUP_STEPS = 50
DECAY_SHARE = 0.35  # the rate is constant before this last share, so a run can be lengthened until then
FINE_TUNING_RATE = 0.5
CHECKPOINT_SECONDS = 60

Job = TypeVar("Job")


class Task(Protocol):
    learning_rate: float
    weight_decay: float

    def model(self) -> nn.Module: ...

    def batch(self, rng: Generator) -> list[Array]: ...

    def loss(self, model: nn.Module, batch: list[Tensor]) -> Tensor: ...


class _Batches(Dataset[list[Array]]):
    """A batch depends on the seed, the rank and the step alone, so a resumed run sees what an unbroken one would."""

    def __init__(self, task: Task, seed: int, rank: int) -> None:
        self.task, self.seed, self.rank = task, seed, rank

    def __getitem__(self, step: int) -> list[Array]:
        return self.task.batch(np.random.default_rng([self.seed, self.rank, step]))


@torch.backends.cudnn.flags(enabled=True, allow_tf32=True)  # faster, and only inference must match a CPU
def train(
    task: Task,
    steps: int,
    seed: int,
    checkpoint: Path,
    progress: Callable[..., Iterable[Any]],
    start: nn.Module | None = None,
) -> tuple[nn.Module, list[float]]:
    """Return the model on the CPU, and the loss at every step. Continues from `checkpoint` if that exists."""
    rank, device = _join_group()
    torch.manual_seed(seed)
    model = (start or task.model()).to(device).train()
    peak = task.learning_rate * (FINE_TUNING_RATE if start else 1)
    optimizer = Optimizer(model, task.weight_decay)
    losses = _resume(checkpoint, model, optimizer) if checkpoint.exists() else []
    shared = nn.parallel.DistributedDataParallel(model) if distributed.is_initialized() else model
    remaining = range(len(losses), steps)
    saved_at = time.monotonic()
    # On a CPU every core is better spent on the network; a GPU needs them all to keep it fed.
    loaders = len(os.sched_getaffinity(0)) // torch.cuda.device_count() if device.type == "cuda" else 0
    batches = DataLoader(
        _Batches(task, seed, rank), None, sampler=remaining, num_workers=loaders, pin_memory=loaders > 0
    )
    for step, batch in zip(remaining, progress(batches, total=len(remaining)), strict=True):
        torch.manual_seed(hash((seed, rank, step)))  # for dropout
        loss = task.loss(shared, [tensor.to(device, non_blocking=True) for tensor in batch])
        model.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(model.parameters(), 2.0, error_if_nonfinite=True)
        optimizer.step(peak * min((step + 1) / WARMUP_STEPS, 1, (steps - step) / (DECAY_SHARE * steps)))
        losses.append(loss.item())
        if rank == 0 and (time.monotonic() - saved_at > CHECKPOINT_SECONDS or step + 1 == steps):
            state = {f"model/{key}": value for key, value in model.state_dict().items()} | optimizer.state()
            state |= {"losses": torch.tensor(losses)}
            write_atomically(checkpoint, save({key: value.contiguous() for key, value in state.items()}))
            saved_at = time.monotonic()
    return model.cpu().eval(), losses


def own_share(jobs: list[Job]) -> list[Job]:
    """This process's part of the jobs, under torchrun."""
    return jobs[int(os.environ.get("RANK", 0)) :: int(os.environ.get("WORLD_SIZE", 1))]


def wait_for_others() -> None:
    _join_group()
    if distributed.is_initialized():
        distributed.barrier()


def _join_group() -> tuple[int, torch.device]:
    device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if torch.cuda.is_available() else "cpu")
    if "RANK" not in os.environ:
        return 0, device
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if not distributed.is_initialized():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=timedelta(hours=2))
        atexit.register(distributed.destroy_process_group)
    return distributed.get_rank(), device


def _resume(checkpoint: Path, model: nn.Module, optimizer: Optimizer) -> list[float]:
    state = load_file(checkpoint)
    model.load_state_dict({key.removeprefix("model/"): v for key, v in state.items() if key.startswith("model/")})
    optimizer.restore(state)
    return [float(loss) for loss in state["losses"]]
