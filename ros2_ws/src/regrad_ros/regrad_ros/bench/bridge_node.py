"""The bridge with what only a test needs: new piles, a faster pace, and faults. Its parameters set them."""

import time
from typing import Any

import numpy as np
from rcl_interfaces.msg import SetParametersResult
from std_msgs.msg import Header

from regrad.bench.trials import Setup, Trial
from regrad.core.choices import Split
from regrad.core.methods import Methods
from regrad.sim.referee import Referee
from regrad.sim.scenario import demo_scenario
from regrad_ros.bench.rig import Frames
from regrad_ros.bridge_node import Bridge
from regrad_ros.graph import DEMO_PILE
from regrad_ros.running import spin

EXTRA_TICKS = 14  # in a cycle, for eight times the pace; FANUC's driver polls too seldom for that
JOLT, CALM = 3.0, 0.15  # N of change on the wrist, and the seconds of true pace after it, so that guards act in time
FIRST_SECOND = 10_000  # leaves room to jump back
DROPPED_SHARE = 0.5
DELAYS = {Frames.DELAYED: (1.5, 1.5), Frames.REORDERED: (0.0, 1.5)}  # s


class RigBridge(Bridge):
    def __init__(self) -> None:
        self._set: dict[str, Any] = {
            "hurry": False,
            "hurry_pauses": False,
            "frames": Frames.SOUND.value,
            "clock_jump": 0.0,
        }
        self._offset, self._felt = FIRST_SECOND, np.zeros(3)
        super().__init__()
        self._rng, self._calm_until = np.random.default_rng(0), 0.0
        self._held_back: list[tuple[float, Any, Any]] = []
        for name, value in (self._set | {"pile": [DEMO_PILE, 0], "tidy": True}).items():
            self.declare_parameter(name, value)
        self.add_on_set_parameters_callback(self._on_parameters)

    def _on_parameters(self, parameters: list[Any]) -> SetParametersResult:
        for parameter in parameters:
            if parameter.name == "pile":
                self._refill(*parameter.value)
            elif parameter.name == "clock_jump":
                self._offset += round(parameter.value)
            elif parameter.name == "tidy":
                self._tidy()
            self._set[parameter.name] = parameter.value
        return SetParametersResult(successful=True)

    def _refill(self, number: int, count: int) -> None:
        setup, world = Setup(None, Split.UNSEEN_TEST, self._seed, Methods()), self._workcell.world
        if number == DEMO_PILE:
            layout = demo_scenario(self.config).layout
        else:
            layout = Trial(setup, number, np.random.default_rng([self._seed, number]), count).scenario.layout
        for old in list(world.bodies):
            world.remove(old)
        for body, pose in layout.objects:
            world.add(body, pose)
        self._judge_anew()

    def _tidy(self) -> None:
        world = self._workcell.world
        for number in [n for n in world.bodies if not self.config.workspace.contains(world.position(n))]:
            world.remove(number)
        self._judge_anew()

    def _judge_anew(self) -> None:
        self._workcell.observers.remove(self._referee.watch)
        self._referee = Referee(self._workcell)

    def _header(self, frame: str = "") -> Header:
        header = super()._header(frame)
        header.stamp.sec += self._offset
        return header

    def _cycle(self) -> None:
        workcell = self._workcell
        for _ in range(EXTRA_TICKS if self._set["hurry"] and self.config.arm.driver != "fanuc" else 0):
            if workcell.time < self._calm_until or not (
                workcell.is_moving or (self._set["hurry_pauses"] and self._waits)
            ):
                break
            workcell.tick()
            if np.linalg.norm(workcell.wrist_force - self._felt) > JOLT:
                self._calm_until = workcell.time + CALM
        self._felt = workcell.wrist_force
        super()._cycle()
        due, now = self._held_back, time.monotonic()
        self._held_back = [held for held in due if held[0] > now]
        for _, publisher, message in (held for held in due if held[0] <= now):
            publisher.publish(message)

    def _send(self, publisher: Any, message: Any) -> None:
        frames = Frames(self._set["frames"])
        if frames in DELAYS:
            self._held_back.append((time.monotonic() + self._rng.uniform(*DELAYS[frames]), publisher, message))
        elif frames == Frames.SOUND or (frames == Frames.DROPPED and self._rng.random() > DROPPED_SHARE):
            publisher.publish(message)


if __name__ == "__main__":
    spin(RigBridge)
