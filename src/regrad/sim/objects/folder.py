"""A folder of a user's meshes as a library."""

import hashlib
import logging
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from numpy.random import Generator
from pydantic import PositiveFloat, TypeAdapter, ValidationError

from regrad.core.choices import Split
from regrad.core.errors import InputError
from regrad.core.settings import read_yaml
from regrad.sim.objects.mesh_files import is_shapenet, load_shape
from regrad.sim.objects.shape import Shape

SUFFIXES = (".urdf", ".glb", ".gltf", ".ply", ".obj", ".stl")  # of files with one name, the first of these is used
MASSES_FILE = "masses_kg.json"
HELD_OUT = 0.1  # of the categories for each unseen split, and of a category's objects for each seen one
UNITLESS_SIZE = (0.08, 0.2)  # m; ShapeNet's models are normalised, so they get the paper's sizes

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    path: Path
    name: str
    category: str
    mass: float | None


class FolderLibrary:
    def __init__(self, folder: Path, split: Split | None = None, any_size: bool = False) -> None:
        """Without a split, every object in the folder is used. See `load_shape` for `any_size`."""
        self.folder, self._any_size = folder, any_size
        self.entries = _scan(folder)
        if split is not None:
            splits = _assign_splits(self.entries)
            self.entries = [entry for entry in self.entries if splits[entry] == split]
            if not self.entries:
                raise InputError(
                    f"{folder} has too few objects for the split {split}: unseen splits need three categories, "
                    "and seen ones a category of three objects. A category is a subfolder"
                )

    def draw(self, rng: Generator) -> Shape:
        # A whole permutation, so that what is drawn does not depend on which files are known to be broken.
        for index in rng.permutation(len(self.entries)):
            entry = self.entries[index]
            if shape := _load(entry, self._any_size or is_shapenet(entry.path)):
                return (
                    shape.scaled(rng.uniform(*UNITLESS_SIZE) / shape.size.max()) if is_shapenet(entry.path) else shape
                )
        raise InputError(f"none of the {len(self.entries)} meshes in {self.folder} can be used")


@lru_cache(maxsize=400)
def _load(entry: Entry, any_size: bool) -> Shape | None:
    try:
        return load_shape(entry.path, entry.name, entry.category, entry.mass, any_size)
    except InputError as error:
        log.warning("%s: skipped, because %s", entry.path, error)
        return None


def _scan(folder: Path) -> list[Entry]:
    if not folder.is_dir():
        raise InputError(f"the objects folder {folder} does not exist")
    masses = _masses(folder / MASSES_FILE)
    files = [p for p in folder.rglob("*") if p.suffix.lower() in SUFFIXES and not p.name.startswith(".")]
    entries: dict[str, Entry] = {}
    for path in sorted(files, key=lambda path: (SUFFIXES.index(path.suffix.lower()), path)):
        if not path.stem.endswith("_collision"):
            *folders, stem = path.relative_to(folder).with_suffix("").parts
            stem = stem.removesuffix("_visual")
            name = "/".join([part for part in folders if part != "models"] if is_shapenet(path) else [*folders, stem])
            category = folders[0] if folders else re.sub(r"[\W_\d]+$", "", stem) or stem
            entries.setdefault(name, Entry(path, name, category, masses.get(name)))
    if not entries:
        raise InputError(f"{folder} holds no meshes; the formats are {', '.join(SUFFIXES)}")
    return [entries[name] for name in sorted(entries)]


def _masses(path: Path) -> dict[str, float]:
    try:
        return TypeAdapter(dict[str, PositiveFloat]).validate_python(read_yaml(path)) if path.exists() else {}
    except ValidationError as error:
        raise InputError(f"{path} must map each object's name to a positive mass in kilograms") from error


def _assign_splits(entries: list[Entry]) -> dict[Entry, Split]:
    by_category = defaultdict(list)
    for entry in entries:
        by_category[entry.category].append(entry.name)
    splits: dict[str, Split] = {}
    for category, split in _hold_out(by_category, Split.UNSEEN_VAL, Split.UNSEEN_TEST).items():
        names = by_category[category]
        splits |= (
            _hold_out(names, Split.SEEN_VAL, Split.SEEN_TEST) if split == Split.TRAIN else dict.fromkeys(names, split)
        )
    return {entry: splits[entry.name] for entry in entries}


def _hold_out(names: Iterable[str], validation: Split, test: Split) -> dict[str, Split]:
    """The order comes from the names alone, so every seed and machine gets the same splits."""
    shuffled = sorted(names, key=lambda name: hashlib.sha256(name.encode(errors="surrogateescape")).digest())
    count = max(round(HELD_OUT * len(shuffled)), 1) if len(shuffled) >= 3 else 0
    return {
        name: validation if k < count else test if k < 2 * count else Split.TRAIN for k, name in enumerate(shuffled)
    }
