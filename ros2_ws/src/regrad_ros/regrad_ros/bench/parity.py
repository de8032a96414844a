"""The retrieval benchmark's scenes through the nodes, beside the same scenes in one process."""

import json
import sys
from pathlib import Path
from typing import Any

from regrad.bench.closed_loop import run_trial
from regrad.bench.trials import Setup, retrieval_trial
from regrad.core.choices import Split
from regrad.core.errors import RegradError
from regrad.core.files import write_atomically
from regrad.core.methods import Methods
from regrad_ros import supervisor
from regrad_ros.bench.rig import changed_cell
from regrad_ros.graph import Launch, Task, cell_nodes

INTERRUPTED = 128


def benchmark_setup(seed: int) -> Setup:
    return Setup(None, Split.UNSEEN_TEST, seed, Methods())


def parity_report(scenes: int, seed: int, out: Path) -> dict[str, Any]:
    rows = [_both(seed, number, out / f"{seed}_{number}") for number in range(scenes)]
    return {
        "scenes": scenes,
        "seed": seed,
        "retrieved_by_nodes": sum(row["nodes"] for row in rows),
        "retrieved_in_process": sum(row["process"] for row in rows),
        "differing_scenes": [number for number, row in enumerate(rows) if row["nodes"] != row["process"]],
    }


def _both(seed: int, number: int, folder: Path) -> dict[str, bool]:
    """Whether the target was retrieved. A scene that is already in the folder is not run again."""
    if not (saved := folder / "retrieved.json").exists():
        setup = benchmark_setup(seed)
        trial = retrieval_trial(setup, number)
        calibration = trial.config.calibration.model_dump(mode="json", exclude_none=True)
        cell = changed_cell(setup.cell, folder, "camera", {"calibration": calibration})
        (folder / "truth.json").unlink(missing_ok=True)
        launch = Launch(cell, task=Task.RETRIEVE, seed=seed, out=folder, benchmark_scene=number)
        if (status := supervisor.run(cell_nodes(launch), sys.stderr)) > INTERRUPTED:
            sys.exit(status)
        if not (folder / "truth.json").exists():
            raise RegradError(f"the nodes ended before scene {number} did; see their errors above")
        truth = json.loads((folder / "truth.json").read_text())
        row = {"nodes": truth["delivered"] == [truth["target"]], "process": run_trial(setup, trial, "").is_retrieved}
        write_atomically(saved, json.dumps(row).encode())
    return dict(json.loads(saved.read_text()))
