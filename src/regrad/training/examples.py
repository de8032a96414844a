"""Making a run's examples from its scenes, in parallel, and keeping them so that it can resume."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from regrad.core.arrays import Array
from regrad.core.errors import InputError
from regrad.core.files import write_atomically
from regrad.core.processes import parallel_map
from regrad.dataset.store import SceneFile
from regrad.training.run import Run
from regrad.training.trainer import own_share, wait_for_others

VALIDATION_VIEWS = 3  # of each scene

Examples = dict[str, Array]
Source = tuple[Path, tuple[int, ...]]
"""A scene, and which of its views if that is not left to chance."""


def from_scenes(run: Run, name: str, make: Callable[..., Examples]) -> list[list[Examples]]:
    """The training examples and the validation examples."""
    return [
        collect(run, name + suffix, [(path, ()) for path in paths], stream, make)
        for stream, (suffix, paths) in enumerate((("", run.scenes), ("_val", run.validation)))
    ]


def from_views(run: Run, name: str, views: int, make: Callable[..., Examples]) -> list[list[Examples]]:
    """The training examples and the validation examples."""
    found: list[list[Examples]] = []
    for suffix, paths, most in (("", run.scenes, views), ("_val", run.validation, VALIDATION_VIEWS)):
        jobs = [(path, (view,)) for path in paths for view in range(min(most, SceneFile(path).view_count))]
        found.append(collect(run, name + suffix, jobs, len(found), make))
    return found


def collect(
    run: Run, name: str, sources: Sequence[Source], stream: int, make: Callable[..., Examples]
) -> list[Examples]:
    """Each source's examples are saved as they are made, so a rerun goes on from there."""
    jobs = [
        (source, run.out / "examples" / name / f"{k:05d}.npz", (run.seed, stream, k))
        for k, source in enumerate(sources)
    ]
    missing = [job for job in own_share(jobs) if not job[1].exists()]
    for _ in run.progress(parallel_map(partial(_save_examples, make), missing, run.workers), name, len(missing)):
        pass
    wait_for_others()
    examples = [found for _, path, _ in jobs if (found := dict(np.load(path)))]
    if not examples:
        raise InputError(f"the scenes gave no examples for {name}; generate more, and with --grasps for REGNet")
    return examples


def _save_examples(make: Callable[..., Examples], job: tuple[Source, Path, tuple[int, ...]]) -> None:
    (scene, arguments), path, seed = job
    content = io.BytesIO()
    np.savez(content, **make(SceneFile(scene), *arguments, np.random.default_rng(seed)))  # type: ignore[arg-type]
    write_atomically(path, content.getvalue())
