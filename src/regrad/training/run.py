"""What a training run is given."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from regrad.core.errors import InputError
from regrad.core.files import write_atomically


@dataclass(frozen=True)
class Run:
    scenes: Sequence[Path]
    validation: Sequence[Path]
    out: Path
    steps: int
    seed: int
    workers: int | None
    progress: Callable[..., Iterator[Any]]
    start: Path | None = None
    """A folder of weights to go on from."""
    batch: int | None = None
    """Crops or views in a step of the mask or relation network, if not its usual number."""

    def claim(self, name: str) -> None:
        """Refuse data that would spoil the run: validation scenes that are trained on, or another run's cache."""
        scenes, validation = ([str(path.resolve()) for path in paths] for paths in (self.scenes, self.validation))
        if set(scenes) & set(validation):
            raise InputError("the validation scenes are among the training scenes; give --data one split's folder")
        digest, path = (
            hashlib.sha256(repr((scenes, validation, self.seed, self.start)).encode()).hexdigest(),
            self.out / f"{name}.data",
        )
        if path.exists() and path.read_text() != digest:
            raise InputError(f"{self.out} holds a run of {name} with other data or another seed; use another --out")
        write_atomically(path, digest.encode())
