"""The sections of the cell file that name its devices and how to reach them."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from regrad.core.settings import Settings
from regrad.robots.parallel import Size
from regrad.robots.placement import Calibration, Mount, Placement

Port = Annotated[int, Field(ge=1, le=65535)]
RosName = Annotated[str, Field(pattern=r"^/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*$")]


class ArmSettings(Settings):
    model: str
    driver: Literal["topics", "ur", "fanuc"] = "topics"
    """With `topics`, some other program offers the controller."""
    address: str | None = Field(default=None, pattern=r"^[A-Za-z0-9][\w.-]*$")
    ports: tuple[Port, Port] = (11000, 11002)
    """FANUC's, for motion and for state."""
    kinematics: Path | None = None
    planner: Literal["moveit", "embedded"] | None = None
    """By default MoveIt for a robot, and the embedded one in simulation."""
    speed: float = Field(default=0.2, gt=0, le=1)
    """The share of the arm's speed and acceleration limits that plans may use."""
    controller: RosName = "/scaled_joint_trajectory_controller/follow_joint_trajectory"
    wrench_topic: RosName | None = "/force_torque_sensor_broadcaster/wrench"
    max_lag: float = Field(default=0.005, gt=0, le=0.05)
    """Without a force sensor, a flange this far behind its controller's setpoint has met something."""

    @model_validator(mode="before")
    @classmethod
    def _fanuc_has_no_sensor(cls, data: Any) -> Any:
        return {"wrench_topic": None} | data if isinstance(data, dict) and data.get("driver") == "fanuc" else data

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        if self.driver != "topics" and not self.address:
            raise ValueError(f"the driver {self.driver} needs the controller's address")
        return self


class GripperSettings(Settings):
    model: str
    driver: Literal["topics", "trx_s"] = "topics"
    port: Path = Path("/dev/ttyACM0")
    can_id: int = Field(default=1, ge=1, le=14)
    mount: Placement = Placement()
    """The gripper's base in the arm's flange."""
    force: PositiveFloat | None = None
    """By default, the gripper file's."""
    payload: float = Field(default=2.0, gt=0, le=50)
    """In kilograms. A lift that takes more force than this weighs is given up."""
    controller: RosName = "/gripper_controller/gripper_cmd"


class CameraSettings(Settings):
    driver: Literal["topics", "azure_kinect", "realsense"] = "topics"
    """With `topics`, some other program publishes the images."""
    serial: str | None = Field(default=None, coerce_numbers_to_str=True)
    recording: Path | None = None
    python: Path | None = None
    """Another interpreter for the camera's SDK."""
    mount: Mount = "base"
    calibration: Calibration | None = None
    calibration_file: Path | None = None
    size: tuple[Size, Size, Size] = (0.14, 0.04, 0.04)
    """Of a camera on the flange: the width, height and depth of its body behind the lens."""
    color_topic: RosName = "/camera/color/image_raw"
    depth_topic: RosName = "/camera/aligned_depth_to_color/image_raw"
    info_topic: RosName = "/camera/color/camera_info"


class SafetySettings(Settings):
    trial_lifts: bool = True
    """In a retrieval, whether a fixed camera checks that nothing else rises with an object."""
    carry_height: float = Field(default=0.3, ge=0, le=0.4)
    """The least height of the grip over the table at which a carry starts and ends."""
    driver_timeout: float = Field(default=0.5, gt=0, le=10)
    """This and the next two are seconds of silence after which a motion is stopped."""
    camera_timeout: float = Field(default=2.0, gt=0, le=30)
    planner_timeout: float = Field(default=0.5, gt=0, le=10)


class RecordingSettings(Settings):
    folder: Path | None = None
    budget_mb: float = Field(default=2000, ge=0)
    """Zero records nothing."""
