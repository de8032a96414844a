"""`regrad replay`"""

from pathlib import Path
from typing import Annotated

import typer

from regrad.cli import options
from regrad.core.choices import GraspMethod, Method, RelationMethod


def replay(
    recording: Annotated[Path, typer.Argument(help="A task's MCAP file.")],
    out: Annotated[Path, typer.Option(help="Gets each look as it was recorded, and as it is perceived now.")],
    segmenter: options.SegmenterName = Method.LEARNED,
    relations: options.RelationsName = RelationMethod.LEARNED,
    grasps: options.GraspsName = GraspMethod.LEARNED,
    weights: options.Weights = None,
) -> None:
    """Tell a recorded task's story, and run its frames through perception again."""
    from regrad.core.methods import Methods
    from regrad.perception.perceiver import Perceiver
    from regrad.perception.tracking import Tracker
    from regrad.recording.reader import read_recording
    from regrad.view.results import save_results, summary

    task = read_recording(recording)
    methods = Methods(masks=segmenter, relations=relations, grasps=grasps, weights=weights)
    perceiver, tracker = Perceiver(task.gripper, task.workspace, methods), Tracker()
    print(task.task["goal"])
    for number, look in enumerate(task.looks, 1):
        recorded = look.read()
        replayed = tracker.update(perceiver.perceive(recorded.frame))
        for name, scene in (("recorded", recorded), ("replayed", replayed)):
            save_results(scene, folder := out / f"look_{number:02d}_{name}")
            print(f"{folder}: {summary(scene)}")
        for step in look.steps:
            print(f"{step.phase:>8}  {step.message}")
    print(task.ending)
