"""`regrad dataset`"""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from regrad.cli import options
from regrad.cli.running import each, make_app, progress
from regrad.core.choices import Preset, RendererName, Split
from regrad.core.errors import InputError

app = make_app("Generate, export and inspect REGRAD datasets.")

Dataset = Annotated[Path, typer.Argument(help="A dataset or one split, in regrad's format or REGRAD's V1 or V2.")]


class Format(StrEnum):
    V1 = "v1"
    V2 = "v2"
    COCO = "coco"


@app.command()
def generate(
    scenes: options.Scenes,
    out: Annotated[Path, typer.Option(help="The dataset's folder. A rerun resumes, and a larger --scenes extends it.")],
    preset: Preset = Preset.MIXED,
    split: Split = Split.TRAIN,
    objects: options.Objects = None,
    procedural_share: Annotated[float, typer.Option(min=0, max=1, help="With --objects, mix in procedural ones.")] = 0,
    count: Annotated[
        int | None, typer.Option(min=1, max=200, help="Objects to put in a scene.", show_default="by preset")
    ] = None,
    views: Annotated[int, typer.Option(min=1, max=9)] = 9,
    width: Annotated[
        int | None, typer.Option(min=64, max=4096, show_default="640, or 1280 for the paper's preset")
    ] = None,
    color: Annotated[bool, typer.Option(help="Render colour as well as depth.")] = True,
    grasps: Annotated[int, typer.Option(min=0, max=100_000, help="Scored grasps for each scene.")] = 1000,
    lifts: Annotated[int, typer.Option(min=0, help="How many of them are also tried in physics.")] = 10,
    gripper: options.GripperName = "robotiq_2f85",
    renderer: RendererName = RendererName.RAYCAST,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")] = None,
) -> None:
    """Make labelled scenes."""
    from regrad.dataset import batch
    from regrad.dataset.generator import Options

    chosen = Options(
        preset=preset, split=split, seed=seed, objects=objects and objects.resolve(), procedural_share=procedural_share,
        count=count, views=views, width=width, color=color, grasps=grasps, lifts=lifts, renderer=renderer,
        gripper=str(Path(gripper).resolve()) if Path(gripper).is_file() else gripper,
    )  # fmt: skip
    made = sum(1 for _ in progress(batch.generate(chosen, scenes, out, workers, ray), "Generating", scenes))
    print(f"{out / split}: {made} scenes")


@app.command()
def demonstrate(
    scenes: options.Scenes,
    out: Annotated[Path, typer.Option(help="Gets a folder for each placement. A rerun resumes.")],
    gripper: options.GripperName = "thk_trx_s",
    seed: options.Seed = 0,
    workers: options.Workers = None,
) -> None:
    """Simulate `regrad teach` on the taught objects of `regrad compare pfn`."""
    from regrad.dataset.demonstrating import demonstrate
    from regrad.robots.gripper import Gripper

    made = each(partial(demonstrate, out, Gripper.load(gripper), seed), range(scenes), workers)
    print(f"{out}: {sum(1 for _ in made)} placements")


@app.command()
def export(
    dataset: Dataset,
    layout: Annotated[Format, typer.Option("--format")],
    out: Annotated[Path, typer.Option(help="Gets a folder for each split.")],
) -> None:
    """Write a dataset in REGRAD's V1 or V2 layout, or as COCO."""
    from regrad.dataset.coco import write_coco
    from regrad.dataset.reading import open_dataset
    from regrad.dataset.regrad_layout import SPLIT_NAMES, Version
    from regrad.dataset.regrad_writer import write_split

    splits = {out / SPLIT_NAMES.get(name, name): readers for name, readers in open_dataset(dataset).items()}
    if taken := [folder for folder in splits if folder.exists() and any(folder.iterdir())]:
        raise InputError(f"{taken[0]} is not empty; remove it, or use another --out")
    for folder, readers in splits.items():
        scenes = ((name, read()) for name, read in progress(readers.items(), folder.name, len(readers)))
        write_coco(scenes, folder) if layout == Format.COCO else write_split(scenes, folder, Version(layout))
        print(f"{folder}: {len(readers)} scenes")


@app.command()
def stats(dataset: Dataset, as_json: options.Json = False) -> None:
    """Print the paper's Tables I, III and IV, and how well the antipodal score predicts a lift."""
    from regrad.dataset.reading import open_dataset
    from regrad.dataset.stats import dataset_stats

    readers = [read for split in open_dataset(dataset).values() for read in split.values()]
    options.show(dataset_stats(read() for read in progress(readers, "Reading", len(readers))), as_json)


@app.command()
def show(
    dataset: Dataset,
    out: Annotated[Path, typer.Option(help="The picture to write.")] = Path("out/dataset.png"),
    first: Annotated[int, typer.Option(min=1, help="The first scene to show, counting from 1.")] = 1,
    scenes: Annotated[int, typer.Option(min=1, max=50)] = 4,
    view: Annotated[int | None, typer.Option(min=1, max=9, show_default="each in turn")] = None,
    noise: Annotated[str | None, typer.Option(help="Show the depth through this sensor model.")] = None,
) -> None:
    """Draw the paper's Figure 2."""
    from regrad.core.pictures import save_image
    from regrad.dataset.figure import figure
    from regrad.dataset.reading import open_dataset
    from regrad.sim.noise import SENSORS

    if noise and noise not in SENSORS:
        raise InputError(f"unknown noise '{noise}': use one of {', '.join(SENSORS)}")
    if out.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"--out must name a .png or .jpg file, not {out}")
    readers = [read for split in open_dataset(dataset).values() for read in split.values()]
    records = [read() for read in readers[first - 1 : first - 1 + scenes]]
    if not records or any((view or 1) > len(record.views) for record in records):
        raise InputError(f"{dataset} has {len(readers)} scenes of {len(readers[0]().views)} views")
    shown = [(record, record.views[view - 1 if view else k % len(record.views)]) for k, record in enumerate(records)]
    save_image(out, figure(shown, SENSORS.get(noise or "")))
    print(out)
