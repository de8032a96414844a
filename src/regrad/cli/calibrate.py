"""`regrad calibrate`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from regrad.cli import options
from regrad.cli.running import progress
from regrad.core.errors import InputError
from regrad.robots.catalogue import USER_CELL


def calibrate(
    views: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Views from `regrad-ros capture`.")] = None,
    cell: options.Cell = USER_CELL,
    out: Annotated[Path | None, typer.Option(help="The file to write.", show_default="camera.calibration_file")] = None,
    board: Annotated[Path | None, typer.Option(help="Only write the board to print, as PDF or PNG.")] = None,
) -> None:
    """Find the camera's pose, on the base or on the wrist, from views of a ChArUco board."""
    import numpy as np

    from regrad.calibration.board import save_sheet
    from regrad.calibration.hand_eye import solve
    from regrad.calibration.views import read_view, view_folders
    from regrad.robots.cell import CellFile
    from regrad.robots.placement import CalibrationFile

    if board:
        save_sheet(board)
        print(f"Saved {board}. Print it at 100%, and mount it flat.")
        return
    if not views or not (folders := view_folders(views)):
        raise InputError(f"{views or 'DIR'} must be a folder of views; `regrad-ros capture --out DIR` collects them")
    config = CellFile.load(cell)
    if not (out := out or config.camera.calibration_file):
        raise InputError("give --out, or name the file to write as camera.calibration_file in the cell file")
    found = {folder.name: read_view(folder, config) for folder in progress(folders, "Finding the board", len(folders))}
    result = solve([view for view in found.values() if view])
    for name in found:
        if not found[name] or name in result.outliers:
            print(
                f"left out {name}: {'it disagrees with the rest' if found[name] else 'no board is seen'}",
                file=sys.stderr,
            )
    figures = {
        "views": result.views,
        "residual_px": round(result.residual, 2),
        "uncertainty_mm": round(1000 * result.uncertainty[0], 2),
        "uncertainty_degrees": round(float(np.degrees(result.uncertainty[1])), 3),
    }
    kept = CalibrationFile.of(result.T_mount_camera, format=1, mount=config.camera.mount, **figures).save(out)
    options.show(
        figures
        | {"board_scale": round(result.board_scale, 4), "saved": out}
        | ({"the old one is now": kept} if kept else {}),
        False,
    )
