"""`regrad train`"""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from regrad.cli import options
from regrad.cli.running import progress
from regrad.core.choices import RelationMethod
from regrad.core.errors import InputError


class ModelName(StrEnum):
    MASKS = "masks"
    RELATIONS = "relations"
    GRASPS = "grasps"
    RESTS = "rests"
    VMRN_RGB = "vmrn_rgb"
    VMRN_DEPTH = "vmrn_depth"
    VMRN_DEPTH_PLAIN = "vmrn_depth_plain"
    REGNET = "regnet"
    GCN = "gcn"


GRIPPERS = ("robotiq_2f85", "thk_trx_s", "robotiq_2f85", "panda", "thk_trx_s", "parallel", "robotiq_2f85", "panda")
RELEASED_STEPS = {
    ModelName.MASKS: 9000, ModelName.RELATIONS: 10000, ModelName.GRASPS: 2500, ModelName.VMRN_RGB: 8500,
    ModelName.VMRN_DEPTH: 8500, ModelName.VMRN_DEPTH_PLAIN: 8500, ModelName.REGNET: 6000, ModelName.GCN: 3000,
    ModelName.RESTS: 8000,
}  # fmt: skip


def train(
    model: Annotated[ModelName, typer.Argument()],
    data: Annotated[list[Path], typer.Option(help="A split, or demonstrations for gcn. May be given more than once.")],
    validation: Annotated[list[Path], typer.Option(help="A split's folder to calibrate and measure on.")],
    out: Annotated[Path, typer.Option(help="Gets the weights, curves and checkpoints. A rerun resumes from it.")],
    steps: Annotated[int | None, typer.Option(min=1, show_default="as released")] = None,
    batch: Annotated[
        int | None,
        typer.Option(min=1, max=1024, help="For masks and relations: crops or views in a step.", show_default="10, 16"),
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, help="For grasps: how often to try new lifts and train again.")] = 2,
    gripper: Annotated[
        list[str] | None,
        typer.Option(help="For grasps. May be given more than once.", show_default="the built-in ones"),
    ] = None,
    start: Annotated[
        Path | None,
        typer.Option(help="Go on from the weights in this folder, or `released`.", show_default="random weights"),
    ] = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Train a model on generated scenes. Uses CUDA where there is one, and several GPUs under torchrun."""
    from regrad.dataset.store import scene_paths
    from regrad.perception.learned.weights import RELEASED
    from regrad.teaching.demonstrations import demonstration_folders
    from regrad.training import runs
    from regrad.training.run import Run

    def sources(folder: Path) -> list[Path]:
        return (demonstration_folders(folder) if model == ModelName.GCN else []) or scene_paths(folder)

    if batch and model not in (ModelName.MASKS, ModelName.RELATIONS):
        raise InputError(f"--batch is for masks and relations; the batch of {model} is fixed")
    scenes, held_out = ([path for folder in folders for path in sources(folder)] for folders in (data, validation))
    start = RELEASED if start == Path("released") else start
    steps = steps or RELEASED_STEPS[model]
    run = Run(scenes, held_out, out, steps, seed, workers, progress, start and start.resolve(), batch)
    family = model.partition("_")[0]  # its members share their examples
    run.claim(family)
    trainers: dict[str, Callable[[], dict[str, Any]]] = {
        "masks": lambda: runs.train_masks(run),
        "relations": lambda: runs.train_relations(run),
        "grasps": lambda: runs.train_grasps(run, tuple(gripper or GRIPPERS), rounds),
        "rests": lambda: runs.train_rests(run),
        "vmrn": lambda: runs.train_vmrn(run, RelationMethod(model)),
        "regnet": lambda: runs.train_regnet(run),
        "gcn": lambda: runs.train_gcn(run),
    }
    report = trainers[family]()
    options.show({"weights": str(out / f"{model}.safetensors"), **report}, as_json)
