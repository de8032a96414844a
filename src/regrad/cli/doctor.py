"""`regrad doctor`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from regrad.cli import options
from regrad.core.errors import InputError
from regrad.robots.catalogue import USER_CELL


def doctor(
    cell: options.Cell = USER_CELL,
    frame: Annotated[Path | None, typer.Option(help="A frame from the first look pose, to check the table in.")] = None,
) -> None:
    """Check a cell and its installation, and name the fix for each fault. Nothing moves."""
    from regrad.doctor import installation, layout
    from regrad.doctor.finding import Finding
    from regrad.robots.cell import CellFile
    from regrad.sensors.files import read_frame

    config, has_faults = CellFile.load(cell), False
    checks = {
        "calibration": layout.camera_view,
        "look poses": layout.look_poses,
        "reach": layout.reach,
        "models": installation.models,
        "ROS 2": installation.ros,
        "camera SDK": installation.camera,
        "arm": installation.arm,
        "gripper": installation.gripper,
        "recordings": installation.recordings,
    }
    for name, check in (checks | ({"table": partial(layout.table_in, read_frame(frame))} if frame else {})).items():
        try:
            findings = list(check(config))
        except InputError as error:
            findings = [Finding(str(error), "")]
        has_faults |= any(finding.is_fault for finding in findings)
        for finding in findings:
            print(f"{'FAULT' if finding.is_fault else 'warning':<8} {name}: {finding.problem}")
            if finding.fix:
                print(f"{'':<8} fix: {finding.fix}")
        if not findings:
            print(f"{'ok':<8} {name}")
    raise typer.Exit(has_faults)
