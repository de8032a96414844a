"""The paper's Figure 2: a row of panels for each scene."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw

from regrad.core.scene import Grasp
from regrad.dataset.grasp_labels import rectangles
from regrad.dataset.records import GraspLabels, Record, View
from regrad.sim.noise import Sensor
from regrad.view.overview import INK, PAPER, Sketch, backdrop, color_of, depth_picture, font, tinted

TITLES = ("Image", "Depth", "Bounding boxes", "Segmentation", "3D grasps", "2D grasps", "Graph (arrow: rests on)")
WIDTH = 360
HEADER = 32
SHOWN_PER_OBJECT = 3


def figure(scenes: Sequence[tuple[Record, View]], sensor: Sensor | None = None) -> Image.Image:
    rows = [_panels(record, view, sensor) for record, view in scenes]
    height = max(row[0].height for row in rows)
    picture = Image.new("RGB", (WIDTH * len(TITLES), HEADER + height * len(rows)), INK)
    for column, title in enumerate(TITLES):
        ImageDraw.Draw(picture).text(((column + 0.5) * WIDTH, HEADER / 2), title, PAPER, font(18), anchor="mm")
        for row, panels in enumerate(rows):
            picture.paste(panels[column], (column * WIDTH, HEADER + row * height))
    return picture


def _panels(record: Record, view: View, sensor: Sensor | None) -> list[Image.Image]:
    frame, grasps, color = view.frame, record.grasps, backdrop(view.frame)
    depth = sensor(frame.depth, view.labels, view.intrinsics.fx, np.random.default_rng(0))[0] if sensor else frame.depth
    masks, dim = tinted(color, view.instances), color // 2 + 30
    sketches = [
        Sketch(frame, image, view.instances, WIDTH)
        for image in (color, depth_picture(depth, view.instances > 0), color, masks, dim, dim, masks)
    ]
    boxes, hands, flat, graph = (sketches[k] for k in (2, 4, 5, 6))
    for number, (left, top, right, bottom) in view.boxes.items():
        boxes.line(
            boxes.place(np.array([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)])),
            color_of(number),
            2,
        )
    for k in _best(grasps):
        hands.hand(Grasp(grasps.poses[k], grasps.openings[k], grasps.widths[k], 0), color_of(int(grasps.owners[k])), 2)
    indices, outlines = rectangles(grasps, view)
    for k in _best(grasps.select(indices)):
        x, y, width, height, degrees = outlines[k].tolist()
        corners = cv2.boxPoints(((x, y), (width, height), degrees))
        flat.line(flat.place(corners[[0, 1, 2, 3, 0]]), color_of(int(grasps.owners[indices[k]])), 2)
    graph.graph(list(view.boxes), record.graph.edges)
    return [sketch.image for sketch in sketches]


def _best(grasps: GraspLabels) -> list[int]:
    order = np.argsort(-grasps.antipodal - 0.3 * grasps.centre)
    return [k for owner in np.unique(grasps.owners) for k in order[grasps.owners[order] == owner][:SHOWN_PER_OBJECT]]
