"""What `regrad bench speed` measures through the nodes. It runs this as a program, since the library has no ROS."""

import json
import sys
import time
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from regrad_interfaces import msg as interfaces
from sensor_msgs.msg import Image

from regrad.bench.speed import Timings
from regrad.core.frame import Frame
from regrad.perception.perceiver import Perceiver
from regrad.picking.cell import Phase, Step
from regrad_ros.bench.rig import Rig
from regrad_ros.requests import REPLY_TIMEOUT, wait
from regrad_ros.running import LATCHED, inside

CLEARED_PILES = 2


def nodes_report(scenes: int, objects: int, seed: int) -> dict[str, Any]:
    timings = Timings()
    with TemporaryDirectory() as out, Rig(Path(out), seed) as rig:
        _time_looks(rig, scenes, objects, timings)
        rig.set(hurry=True)
        for number in range(min(CLEARED_PILES, scenes)):
            _time_pauses(rig, [number, objects], scenes, timings)
        status = Path(f"/proc/{rig.processes['perception'].pid}/status").read_text()
        peak = int(status.partition("VmHWM:")[2].split()[0]) // 1024
        return timings.report() | {"perception_node_peak_mb": peak}


def _time_looks(rig: Rig, scenes: int, objects: int, timings: Timings) -> None:
    perceiver = Perceiver(rig.config.gripper.model, rig.config.workspace)
    frames, arrivals = list[float](), list[float]()
    listeners = [
        rig.node.create_subscription(kind, topic, lambda _, times=times: times.append(time.monotonic()), qos, raw=True)
        for kind, topic, qos, times in (
            (Image, inside(rig.config.camera.depth_topic), 2, frames),
            (interfaces.Scene, "regrad/scene", LATCHED, arrivals),
        )
    ]
    for number in (scenes, *range(scenes)):
        rig.set(pile=[number, objects])
        asked_at, heard = time.monotonic(), len(arrivals)
        with timings.of("perceive_service"):
            seen = rig.client.scene().frame
        wait(lambda heard=heard: len(arrivals) > heard, REPLY_TIMEOUT, "the scene")  # type: ignore[misc]
        timings.add("camera_to_scene", arrivals[-1] - next(moment for moment in frames if moment > asked_at))
        with timings.of("library_beside_nodes"):
            perceiver.perceive(Frame(seen.color, seen.depth, seen.intrinsics, seen.T_base_camera))
        timings.add("node_overhead", timings.last("camera_to_scene") - timings.last("library_beside_nodes"))
        with timings.of("plan_only_action"):
            rig.client.clear(plan_only=True)
    for listener in listeners:  # destroyed from another thread, one can end the executor
        rig.node.executor.create_task(rig.node.destroy_subscription, listener)


def _time_pauses(rig: Rig, pile: list[int], count: int, timings: Timings) -> None:
    """From the arm's last motion before a pick is announced to its first after, up to `count` times."""
    picks: list[float] = []

    def on_step(step: Step) -> None:
        if step.phase == Phase.PICK:
            picks.append(time.monotonic())
        elif step.phase == Phase.LOOK and len(picks) > count:
            rig.client.cancel()

    rig.set(pile=pile)
    rig.client.clear(on_step=on_step)
    for before, after in pairwise(list(rig.moved_at)):
        if any(before < moment < after for moment in picks[1:]):
            timings.add("standing_still", after - before)
    rig.client.release()
    rig.empty()


if __name__ == "__main__":
    print(json.dumps(nodes_report(*map(int, sys.argv[1:]))))
