"""Many picks through one set of nodes."""

import sys
import time
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from regrad.core.errors import RegradError
from regrad.picking.cell import Report
from regrad_ros.bench.rig import Rig

STRETCHES = 5
MAX_IDLE_PILES = 5  # in a row


def endurance_report(picks: int, seed: int, out: Path) -> dict[str, Any]:
    """A node that ends, or a wait in vain, raises. Memory is the median over each fifth of the run."""
    reports, memory, collisions, start = list[Report](), [], dict[str, str](), time.monotonic()
    with Rig(out, seed) as rig:
        rig.set(hurry=True, hurry_pauses=True)
        for pile, (tasks, truth) in enumerate(_piles(rig, picks)):
            rig.check()
            reports += tasks
            memory.append(rig.memory())
            collisions |= {str(pile): ", ".join(truth["collisions"])} if truth["collisions"] else {}
            print(f"{sum(report.attempts for report in reports)} picks, {memory[-1]}", file=sys.stderr, flush=True)
    stretches = np.array_split(np.arange(len(memory)), min(STRETCHES, len(memory)))
    return {
        "picks": sum(report.attempts for report in reports),
        "piles": len(memory),
        "minutes": round((time.monotonic() - start) / 60, 1),
        "endings": dict(Counter(report.outcome.name for report in reports).most_common()),
        "piles_with_robot_collision": len(collisions),
        "collisions": collisions,
        "megabytes": {
            name: [int(np.median([memory[k][name] for k in part])) for part in stretches] for name in memory[0]
        },
    }


def _piles(rig: Rig, picks: int) -> Iterator[tuple[list[Report], dict[str, Any]]]:
    """From each, the lowest object is retrieved, and the rest cleared."""
    client, idle = rig.client, 0
    for number in count():
        rig.set(pile=[number, 0])
        reports = [client.retrieve(client.scene().order[-1])]
        client.release()
        reports.append(client.clear())
        client.release()
        yield reports, rig.truth()
        made = sum(report.attempts for report in reports)
        if (idle := 0 if made else idle + 1) == MAX_IDLE_PILES:
            raise RegradError(f"no pick was made from {idle} piles in a row: {reports[-1].message}")
        if (picks := picks - made) <= 0:
            return
        rig.empty()
