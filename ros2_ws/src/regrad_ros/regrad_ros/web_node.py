"""Serves the page of the live cell."""

import threading
from collections.abc import Callable

import numpy as np
from regrad_interfaces import msg as interfaces
from trajectory_msgs.msg import JointTrajectory

from regrad.core.errors import Outcome, RegradError
from regrad.motion.kinematics import Kinematics
from regrad.picking.cell import Phase
from regrad.view import shapes
from regrad.view.page import Page
from regrad_ros import messages
from regrad_ros.client import Client
from regrad_ros.readings import Joints
from regrad_ros.running import LATCHED, CellNode, spin

ROBOT_PERIOD = 0.08  # s


class LivePage(Page):
    """Choosing an object only plans. Motion takes a second press, on a button that names the object."""

    def __init__(self, node: CellNode, address: str) -> None:
        self._client, self._is_busy = Client(node=node), False
        self._planned: int | None = None
        super().__init__(address, node.config.robot.gripper)
        self._fetch = self.gui.add_button("Fetch", color="green", visible=False)
        self._fetch.on_click(lambda _: self._confirm())
        self.gui.add_button("Look", hint="Perceive the next frame; nothing moves").on_click(lambda _: self.look())
        self.stage.draw("cell", shapes.cell_shapes(node.config))

    def add_controls(self) -> None:
        self.gui.add_button("STOP", color="red").on_click(lambda _: self._stop())

    def look(self) -> None:
        self._in_background(lambda: self.say(f"{len(self._client.scene().objects)} objects in view"))

    def select(self, object_id: int | None) -> None:
        super().select(object_id)
        self._offer(None)
        if object_id and not self._is_busy:
            self._in_background(lambda: self._plan(object_id))

    def on_step(self, step: interfaces.Step) -> None:
        self.say(step.message)
        if step.phase == Phase.PICK:  # whoever started it, the plan on offer is out of date
            self._offer(None)

    def _plan(self, object_id: int) -> None:
        report = self._client.retrieve(object_id, plan_only=True)
        self.say(report.message)
        if report.outcome == Outcome.SUCCESS and self.selected == object_id:
            self._offer(object_id)

    def _offer(self, object_id: int | None) -> None:
        self._planned, self._fetch.visible = object_id, bool(object_id)
        self._fetch.label = f"Confirm: fetch object {object_id}"

    def _confirm(self) -> None:
        if object_id := self._planned:
            self._offer(None)
            self._in_background(lambda: self.say(self._client.retrieve(object_id).message))

    def _stop(self) -> None:
        self._offer(None)
        self._run(self._client.cancel)

    def _in_background(self, work: Callable[[], object]) -> None:
        def busily() -> None:
            self._run(work)
            self._is_busy = False

        self._is_busy = True
        threading.Thread(target=busily, daemon=True).start()

    def _run(self, work: Callable[[], object]) -> None:
        try:
            work()
        except RegradError as error:
            self.say(f"error: {error}")


class Web(CellNode):
    def __init__(self) -> None:
        super().__init__("web")
        self._page, self._joints = LivePage(self, self.declare_parameter("address", "8080").value), Joints(self)
        page, kinematics = self._page, Kinematics(self.config.robot)
        self.create_subscription(interfaces.Scene, "regrad/scene", lambda m: page.show(messages.scene_of(m)), LATCHED)
        self.create_subscription(interfaces.Step, "regrad/step", page.on_step, 10)
        self.create_subscription(
            JointTrajectory,
            "regrad/plan",
            lambda m: page.show_path(kinematics, np.array([p.positions for p in m.points])),
            LATCHED,
        )
        page.say("Waiting for a first look")
        page.server.on_client_connect(lambda _: None if page.scene else page.look())
        self.every(ROBOT_PERIOD, self._show_robot)
        print(f"Open {page.gate.url}", flush=True)

    def _show_robot(self) -> None:
        if self._joints.are_fresh and self._page.server.get_clients():
            self._page.stage.show_robot(self.config.robot, self._joints.arm, self._joints.gap)


if __name__ == "__main__":
    spin(Web)
