"""Generating many scenes, on this machine's cores or on a Ray cluster."""

import fcntl
import json
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from regrad.core.errors import InputError
from regrad.core.files import write_atomically
from regrad.core.processes import ONE_THREAD, QUEUED_PER_WORKER, in_order, parallel_map
from regrad.core.settings import read_yaml
from regrad.dataset.generator import Options, generate_scene, library
from regrad.dataset.store import FORMAT, encode, scene_path
from regrad.robots.gripper import Gripper

OPTIONS_FILE = "options.json"


def generate(
    options: Options, scenes: int, out: Path, workers: int | None = None, ray_address: str | None = None
) -> Iterator[Path]:
    """Yield each scene's file once it exists. Scenes that are there already are kept, so a rerun resumes."""
    Gripper.load(options.gripper)  # faults in the options show before anything is written
    library(options)
    folder = out / options.split
    folder.mkdir(parents=True, exist_ok=True)
    lock = os.open(folder, os.O_RDONLY)
    try:
        _claim(folder, lock, options)
        paths = {number: scene_path(folder, number) for number in range(1, scenes + 1)}
        missing = [number for number, path in paths.items() if not path.exists()]
        yield from (path for path in paths.values() if path.exists())
        make = partial(_scene_bytes, options)
        contents = _on_cluster(make, missing, ray_address) if ray_address else parallel_map(make, missing, workers)
        for number, content in zip(missing, contents, strict=True):
            write_atomically(paths[number], content)
            yield paths[number]
    finally:
        os.close(lock)


def _scene_bytes(options: Options, number: int) -> bytes:
    return encode(generate_scene(options, number))


def _claim(folder: Path, lock: int, options: Options) -> None:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        raise InputError(f"another run is writing to {folder}") from error
    for leftover in folder.glob(".*.partial"):
        leftover.unlink()
    wanted, path = {"format": FORMAT, **options.model_dump(mode="json")}, folder / OPTIONS_FILE
    if path.exists() and any(folder.glob("*.npz")):
        stored = read_yaml(path)
        if changed := [f"{key} was {stored.get(key)}" for key in wanted if stored.get(key) != wanted[key]]:
            raise InputError(
                f"{folder} was made with other options ({', '.join(changed)}); use those, or another --out"
            )
    else:
        write_atomically(path, json.dumps(wanted, indent=1).encode())


def _on_cluster(make: Callable[[int], bytes], numbers: Iterable[int], address: str) -> Iterator[bytes]:
    """Scenes come back as bytes, so the nodes need no shared disk, except for a folder of meshes."""
    import ray

    try:
        ray.init(address, log_to_driver=True, logging_level="error", runtime_env={"env_vars": ONE_THREAD})
    except (ConnectionError, ValueError) as error:
        raise InputError(f"cannot reach a Ray cluster at {address}: {error}") from error
    try:
        task = ray.remote(scheduling_strategy="SPREAD")(lambda number: make(number))
        ahead = QUEUED_PER_WORKER * int(ray.cluster_resources().get("CPU", 1))
        yield from in_order((task.remote(number).future() for number in numbers), ahead)
    finally:
        ray.shutdown()
