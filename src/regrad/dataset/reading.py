"""Opening a dataset in any of its layouts."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from regrad.core.errors import InputError
from regrad.dataset.records import Record
from regrad.dataset.regrad_reader import scene_readers
from regrad.dataset.store import SceneFile

Readers = dict[str, Callable[[], Record]]


def open_dataset(folder: Path) -> dict[str, Readers]:
    """For each split and each of its scenes, a function that reads the scene. `folder` may also be one split."""
    if not folder.is_dir():
        raise InputError(f"the dataset {folder} does not exist")
    if readers := _open_split(folder):
        return {folder.resolve().name: readers}
    splits = {path.name: readers for path in sorted(folder.iterdir()) if (readers := _open_split(path))}
    if not splits:
        raise InputError(f"{folder} holds no scenes, in regrad's format or in REGRAD's V1 or V2 layout")
    return splits


def _open_split(folder: Path) -> Readers:
    return {path.stem: partial(_read, path) for path in sorted(folder.glob("[0-9]*.npz"))} or scene_readers(folder)


def _read(path: Path) -> Record:
    return SceneFile(path).record()
