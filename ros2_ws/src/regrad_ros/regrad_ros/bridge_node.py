"""The SAPIEN bridge: to the other nodes it looks like an arm, a gripper and a camera."""

import atexit
from pathlib import Path
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, PointStamped, Vector3, Wrench, WrenchStamped
from regrad_interfaces import msg as interfaces
from rosgraph_msgs.msg import Clock as ClockMessage
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Empty, Header
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from regrad.core.errors import RegradError
from regrad.core.poses import invert
from regrad.sim.devices.fanuc import FanucServer
from regrad.sim.devices.trx_s import TrxSServer
from regrad.sim.film import Film
from regrad.sim.referee import Referee
from regrad.sim.scenario import Scenario, demo_scenario
from regrad.sim.workcell import CAMERA, TICK, Workcell
from regrad_ros import isolation, messages
from regrad_ros.graph import DEMO_PILE
from regrad_ros.images import image_message
from regrad_ros.running import FRAME_WANTED, LATCHED, CellNode, inside, spin
from regrad_ros.sim_controllers import SimControllers

TICKS_PER_CYCLE = 2  # the clock, the joints and the wrench are published at 60 Hz
CYCLES_PER_TF = 6
CYCLES_PER_FRAME = 30


class Bridge(CellNode):
    """Runs in real time, or slower if the computer cannot keep up."""

    def __init__(self) -> None:
        super().__init__("bridge", namespace=isolation.NAMESPACE)
        if self.get_namespace() != isolation.NAMESPACE:
            raise RegradError(f"the bridge runs only in {isolation.NAMESPACE}, so that it cannot pass for a real robot")
        self._domain_lock = isolation.claim(self.context.get_domain_id())
        self._seed = self.declare_parameter("seed", 0).value
        scenario = self._scenario()
        self._out = Path(self.declare_parameter("out", "out/demo").value)
        self._workcell, self._cycles, self._frame_due = Workcell(self.config, scenario), 0, 0
        self._referee, self._controllers = Referee(self._workcell), SimControllers(self, self._workcell)
        self._joint_names = self._start_devices()
        self._film = Film(self._workcell) if self.declare_parameter("film", False).value else None
        if film := self._film:
            self._out.mkdir(parents=True, exist_ok=True)
            self.create_subscription(
                interfaces.Scene, "regrad/scene", lambda m: film.show(messages.scene_of(m)), LATCHED
            )
            self.create_subscription(interfaces.Step, "regrad/step", lambda step: film.say(step.message), 10)
        camera, base = self.config.camera, self.config.robot.base
        self._time = self.create_publisher(ClockMessage, "clock", 1)
        self._joints = self.create_publisher(JointState, "joint_states", 1)
        self._wrench = self.create_publisher(WrenchStamped, inside(self.config.arm.wrench_topic or "wrench"), 1)
        self._tf = self.create_publisher(TFMessage, "tf", 10)
        self._color, self._depth = (
            self.create_publisher(Image, inside(name), 2) for name in (camera.color_topic, camera.depth_topic)
        )
        self._info = self.create_publisher(CameraInfo, inside(camera.info_topic), 2)
        mount = self._header(self.config.robot.arm.flange if self.config.has_wrist_camera else base)
        camera_pose = messages.transform_message(self.config.calibration.pose, mount, messages.CAMERA_FRAME)
        self.create_publisher(TFMessage, "tf_static", LATCHED).publish(TFMessage(transforms=[camera_pose]))
        click = PointStamped(header=self._header(base), point=Point(**messages.xyz_fields(scenario.target_point)))
        self.create_publisher(PointStamped, "~/target", LATCHED).publish(click)
        self.create_subscription(Empty, FRAME_WANTED, lambda _: setattr(self, "_frame_due", 0), 1)
        self.create_service(Trigger, "~/report", self._report)
        self.every(TICKS_PER_CYCLE * TICK, self._cycle)

    def _scenario(self) -> Scenario:
        if (number := self.declare_parameter("benchmark_scene", DEMO_PILE).value) == DEMO_PILE:
            return demo_scenario(self.config, self._seed)
        from regrad.bench.trials import retrieval_trial
        from regrad_ros.bench.parity import benchmark_setup

        return retrieval_trial(benchmark_setup(self._seed), number).scenario

    def _start_devices(self) -> set[str]:
        """Put simulated devices behind the cell's own drivers. Returns the joints that no driver reports."""
        config, names = self.config, {*self.config.robot.joint_names, self.config.robot.gripper.joint}
        if config.arm.driver == "fanuc":
            FanucServer(self._workcell, config.arm.ports)
            names -= set(config.robot.joint_names)
        if config.gripper.driver == "trx_s":
            config.gripper.port.symlink_to(TrxSServer(self._workcell, config.gripper.can_id).port)
            atexit.register(config.gripper.port.unlink)
            names.remove(config.robot.gripper.joint)
        return names

    def _header(self, frame: str = "") -> Header:
        return Header(stamp=Time(**messages.time_fields(self._workcell.time)), frame_id=frame)

    def _cycle(self) -> None:
        workcell, robot = self._workcell, self.config.robot
        for _ in range(TICKS_PER_CYCLE):
            workcell.tick()
        self._time.publish(ClockMessage(clock=self._header().stamp))
        positions = dict(zip(robot.joint_names, workcell.joints.tolist(), strict=True))
        positions[robot.gripper.joint] = workcell.fingers.position
        if names := [name for name in positions if name in self._joint_names]:
            self._joints.publish(JointState(header=self._header(), name=names, position=[positions[n] for n in names]))
        force = Vector3(**messages.xyz_fields(workcell.wrist_force))
        self._wrench.publish(WrenchStamped(header=self._header(robot.arm.flange), wrench=Wrench(force=force)))
        self.check_waits()
        self._cycles += 1
        if self._cycles % CYCLES_PER_TF == 0 and self._tf.get_subscription_count():
            self._publish_links()
        if (
            self._cycles >= self._frame_due
            and self._depth.get_subscription_count() + self._color.get_subscription_count()
        ):
            self._frame_due = self._cycles + CYCLES_PER_FRAME
            self._publish_frame()

    def _publish_links(self) -> None:
        pose = self._workcell.robot.link_pose
        links = [(link.parent, link.name) for link in self.config.robot.model.links if link.parent]
        transforms = [
            messages.transform_message(invert(pose(parent)) @ pose(name), self._header(parent), name)
            for parent, name in links
        ]
        self._tf.publish(TFMessage(transforms=transforms))

    def _publish_frame(self) -> None:
        picture, header = self._workcell.capture(), self._header(messages.CAMERA_FRAME)
        self._send(self._info, messages.info_message(CAMERA, header))
        if picture.color is not None:
            self._send(self._color, image_message(picture.color, header))
        self._send(self._depth, image_message(picture.depth, header))

    def _send(self, publisher: Any, message: Any) -> None:
        publisher.publish(message)

    def _report(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        """Save the simulator's truth and the animation. Succeeds if the target, and only it, was delivered."""
        response.success, response.message = self._referee.is_retrieved, self._referee.save(self._out)
        if self._film:
            response.message += "\n" + self._film.save(self._out)
        return response


if __name__ == "__main__":
    spin(Bridge)
