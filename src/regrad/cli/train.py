"""`regrad train`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from regrad.cli import options
from regrad.cli.running import progress


class ModelName(StrEnum):
    MASKS = "masks"
    RELATIONS = "relations"
    GRASPS = "grasps"


GRIPPERS = ("robotiq_2f85", "thk_trx_s", "robotiq_2f85", "panda", "thk_trx_s", "parallel", "robotiq_2f85", "panda")
RELEASED_STEPS = {ModelName.MASKS: 9000, ModelName.RELATIONS: 10000, ModelName.GRASPS: 2500}


def train(
    model: Annotated[ModelName, typer.Argument()],
    data: Annotated[list[Path], typer.Option(help="A split's folder to train on. May be given more than once.")],
    validation: Annotated[list[Path], typer.Option(help="A split's folder to calibrate and measure on.")],
    out: Annotated[Path, typer.Option(help="Gets the weights, curves and checkpoints. A rerun resumes from it.")],
    steps: Annotated[int | None, typer.Option(min=1, show_default="as released")] = None,
    rounds: Annotated[int, typer.Option(min=1, help="For grasps: how often to try new lifts and train again.")] = 2,
    gripper: Annotated[
        list[str] | None,
        typer.Option(help="For grasps. May be given more than once.", show_default="the built-in ones"),
    ] = None,
    start: Annotated[
        Path | None, typer.Option(help="Go on from the weights in this folder.", show_default="random weights")
    ] = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Train a model on generated scenes. Uses CUDA where there is one, and several GPUs under torchrun."""
    from regrad.dataset.store import scene_paths
    from regrad.training import runs

    scenes, held_out = ([path for folder in folders for path in scene_paths(folder)] for folders in (data, validation))
    run = runs.Run(
        scenes, held_out, out, steps or RELEASED_STEPS[model], seed, workers, progress, start and start.resolve()
    )
    run.claim(model)
    if model == ModelName.GRASPS:
        report = runs.train_grasps(run, tuple(gripper or GRIPPERS), rounds)
    else:
        report = runs.train_masks(run) if model == ModelName.MASKS else runs.train_relations(run)
    options.show({"weights": str(out / f"{model}.safetensors"), **report}, as_json)
