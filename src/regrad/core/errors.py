"""Every error that regrad raises on purpose."""

from enum import IntEnum


class RegradError(Exception):
    """Base class. The message is meant for the user and names the cause."""


class InputError(RegradError):
    """A file, array or option that cannot be used."""


class DeviceError(RegradError):
    """A device cannot be reached, or has said something that makes no sense."""


class Outcome(IntEnum):
    """How a task ended. `regrad_interfaces/msg/Outcome` has the same numbers."""

    SUCCESS = 0
    CANCELLED = 1
    UNKNOWN_TARGET = 2
    TARGET_LOST = 3
    TOO_WIDE = 4
    NO_GRASP = 5
    UNREACHABLE = 6
    GRASP_FAILED = 7
    ZONE_FULL = 8
    PERCEPTION_FAILED = 9
    MOTION_FAILED = 10
    UNSAFE_TRAJECTORY = 11
    TABLE_MISMATCH = 12
    HAND_NOT_EMPTY = 13
    INTERNAL_ERROR = 14
    SECOND_OBJECT = 15
    PROTECTIVE_STOP = 16
    BUSY = 17


class TaskError(RegradError):
    """Ends a retrieval or a clearing with a typed reason."""

    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(message)
        self.outcome = outcome
