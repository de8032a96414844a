"""Where the built-in robot files are."""

from pathlib import Path

from regrad.core.errors import InputError

DATA = Path(__file__).parent / "data"
USER_CELL = Path("~/.config/regrad/cell.yaml")
SIM_CELL = DATA / "cells" / "sim.yaml"


def find(kind: str, name: str | Path, folder: Path = Path()) -> Path:
    """The data file of a built-in arm or gripper, or the user's own file, relative to `folder`."""
    built_in = {path.stem: path for path in (DATA / f"{kind}s").glob("*.yaml")}
    path = built_in.get(str(name), folder / Path(name).expanduser())
    if not path.is_file():
        raise InputError(f"unknown {kind} '{name}': use {', '.join(sorted(built_in))}, or the path of a {kind} file")
    return path
