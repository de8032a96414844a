"""The stroke and outline of a plain parallel gripper, from its dimensions."""

from typing import Annotated, Any

from pydantic import Field

from regrad.core.settings import Settings

Size = Annotated[float, Field(gt=0, le=0.5)]  # m; more means millimetres
WRIST = 0.09  # m; the width and length allowed for the arm's wrist


class Parallel(Settings):
    max_opening: Size
    finger_length: Size
    finger_width: Size
    finger_thickness: Size
    palm: tuple[Size, Size, Size]
    """Across the fingers, along their travel, and from the flange to the fingers."""

    def gripper_keys(self) -> dict[str, Any]:
        (width, span, length), closed = self.palm, 2 * self.finger_thickness
        reach = length + self.finger_length
        return {
            "stroke": [{"position": gap / 2, "gap": gap, "reach": reach} for gap in (0, self.max_opening)],
            "tip_overhang": min(0.01, self.finger_length / 2),
            "finger_length": self.finger_length,
            "outline": [
                {"until": self.finger_length, "width": self.finger_width, "span": (closed, closed + self.max_opening)},
                {"until": reach, "width": width, "span": (span, span)},
                {"until": reach + WRIST, "width": WRIST, "span": (WRIST, WRIST)},
            ],
        }
