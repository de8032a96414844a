"""What really happened in a run, from the simulator's truth."""

import json
import math
from pathlib import Path

import numpy as np

from regrad.core.files import write_atomically
from regrad.robots.robot import TOOL
from regrad.sim.lifting import DISTURBED
from regrad.sim.workcell import Workcell

PERIOD = 0.05  # s
AT_LIMIT = 0.9999  # PhysX stops a joint at its limits


class Referee:
    def __init__(self, workcell: Workcell) -> None:
        self._workcell, self._world, self._due = workcell, workcell.world, 0.0
        robot = workcell.config.robot
        self._links = {workcell.robot.links[name] for name, body in robot.bodies.items() if body}
        self._arm = {workcell.robot.links[name] for name, body in robot.bodies.items() if body < TOOL}
        self._anchors = {number: self._world.position(number) for number in self._world.bodies}
        self._middles = robot.limits.mean(axis=0)
        self._bounds = AT_LIMIT * np.append(robot.max_speeds, np.ptp(robot.limits, axis=0) / 2)
        self._held: set[int] = set()
        self.disturbed: set[int] = set()
        """Objects that moved over 2 cm while not held. A dropped object is one of them."""
        self.collisions: set[str] = set()
        """Each link of the arm that touched anything, or of the hand that touched other than an object, and what."""
        self.has_passed_a_limit = False
        workcell.observers.append(self.watch)

    def watch(self) -> None:
        if self._workcell.time < self._due:
            return
        self._due = self._workcell.time + PERIOD
        touching = self._world.touching(self._links)
        self.collisions |= {
            f"{link.name} with {f'object {number}' if number else 'a fixture or the robot'}"
            for link, number in touching
            if link in self._arm or not number
        }
        state = np.concatenate([self._workcell.joint_speeds, self._workcell.joints - self._middles])
        self.has_passed_a_limit |= bool((np.abs(state) > self._bounds).any())
        was_held, self._held = self._held, self._workcell.fingers.pinched(touching)
        for number, anchor in self._anchors.items():
            position = self._world.position(number)
            if number in self._held or number in was_held:
                self._anchors[number] = position
            elif math.dist(position.tolist(), anchor.tolist()) > DISTURBED:
                self.disturbed.add(number)

    def in_zone(self, use: str | None = None) -> set[int]:
        """The objects that lie in a drop zone."""
        config = self._workcell.config
        zones = [zone for zone in config.drop_zones if use in (None, zone.use)]
        positions = {number: self._world.position(number) for number in self._world.bodies if number not in self._held}
        return {
            n for n, at in positions.items() if at[2] > config.table_height and any(zone.contains(at) for zone in zones)
        }

    @property
    def is_retrieved(self) -> bool:
        """Whether the target, and nothing else, lies in the delivery zone."""
        return self.in_zone("delivery") == {self._workcell.scenario.target}

    def save(self, folder: Path) -> str:
        """Write `truth.json`, whose numbers are the simulator's and not perception's. Return a summary."""
        delivered, aside = sorted(self.in_zone("delivery")), sorted(self.in_zone("aside"))
        truth = {
            "format": 1,
            "target": self._workcell.scenario.target,
            "delivered": delivered,
            "set_aside": aside,
            "disturbed": sorted(self.disturbed),
            "collisions": sorted(self.collisions),
        }
        write_atomically(folder / "truth.json", json.dumps(truth, indent=1).encode())
        return (
            f"The simulator's truth: {'the target' if self.is_retrieved else len(delivered)} delivered, "
            f"{len(aside)} set aside, {len(self.disturbed)} disturbed, {len(self.collisions)} collisions of the robot."
        )
