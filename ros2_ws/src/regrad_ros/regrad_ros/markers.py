"""Shapes and clouds as the standard messages that RViz shows."""

import array
from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point, Vector3
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from regrad.core.arrays import Array
from regrad.view.overview import PAPER, Color
from regrad.view.shapes import Label, Lines, Shape
from regrad_ros.messages import xyz_fields

LINE_WIDTH, TEXT_HEIGHT = 0.003, 0.022  # m
HAND_OPACITY = 0.6


def marker_array(shapes: Sequence[Shape], frame: str) -> MarkerArray:
    """It replaces all that was shown before."""
    markers = [Marker(header=Header(frame_id=frame), action=Marker.DELETEALL)]
    for number, shape in enumerate(shapes, 1):
        marker = Marker(header=Header(frame_id=frame), ns=shape.group, id=number)
        if isinstance(shape, Label):
            marker.type, marker.scale.z, marker.color = Marker.TEXT_VIEW_FACING, TEXT_HEIGHT, _rgba(PAPER)
            marker.text, marker.pose.position = shape.text.replace(" ", "\n"), Point(**xyz_fields(shape.position))
        elif isinstance(shape, Lines):
            marker.type, marker.scale.x, marker.color = Marker.LINE_LIST, LINE_WIDTH, _rgba(shape.color)
            marker.points = _points(shape.segments)
        else:
            marker.type, marker.scale = Marker.TRIANGLE_LIST, Vector3(x=1.0, y=1.0, z=1.0)
            marker.points, marker.color = _points(shape.triangles), _rgba(shape.color, HAND_OPACITY)
        markers.append(marker)
    return MarkerArray(markers=markers)


def cloud_message(points: Array, colors: Array, frame: str) -> PointCloud2:
    packed = np.column_stack([points.astype("<f4"), (colors @ [1 << 16, 1 << 8, 1]).astype("<u4").view("<f4")])
    names = ("x", "y", "z", "rgb")
    fields = [PointField(name=name, offset=4 * k, datatype=PointField.FLOAT32, count=1) for k, name in enumerate(names)]
    message = PointCloud2(
        header=Header(frame_id=frame), height=1, width=len(packed), fields=fields, point_step=16, row_step=packed.nbytes
    )
    message.data = array.array("B", packed.tobytes())
    return message


def _points(points: Array) -> list[Point]:
    return [Point(x=x, y=y, z=z) for x, y, z in points.reshape(-1, 3).astype(float).tolist()]


def _rgba(color: Color, opacity: float = 1.0) -> ColorRGBA:
    return ColorRGBA(r=color[0] / 255, g=color[1] / 255, b=color[2] / 255, a=opacity)
