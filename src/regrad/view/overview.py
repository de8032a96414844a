"""One picture of a scene: masks, graph, order and grasps."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from regrad.core.arrays import Array, Mask, Pose, unit
from regrad.core.frame import Frame
from regrad.core.poses import invert, transform
from regrad.core.scene import Grasp, Scene

PALETTE = np.array(
    [(255, 99, 71), (66, 165, 245), (255, 202, 40), (102, 207, 106), (206, 117, 228), (38, 218, 218), (255, 145, 194),
     (255, 152, 0), (170, 230, 60), (149, 147, 255), (196, 160, 120), (0, 190, 150)], np.uint8,
)  # fmt: skip
INK, PAPER, FAINT = (20, 22, 26), (245, 245, 245), (165, 170, 178)
PANEL_WIDTH = 300
PICTURE_WIDTH = 900
MIN_ZOOM_SHARE = 0.45  # of the frame's width that is always shown

Color = tuple[int, ...]


def color_of(object_id: int) -> Color:
    return tuple(PALETTE[(object_id - 1) % len(PALETTE)].tolist())


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def backdrop(frame: Frame) -> Array:
    """The colour image, or the depth in grey."""
    return frame.color if frame.color is not None else depth_picture(frame.depth)


def depth_picture(depth: Array, focus: Mask | None = None) -> Array:
    """The greys span the depths in `focus`, or else most of the image's."""
    shown = depth[(depth > 0) & (True if focus is None else focus)]
    near, far = (
        np.percentile(shown, (1, 99 if focus is not None else 90)) + np.array([0, 0.08]) if len(shown) else (0, 1)
    )
    grey = np.where(depth > 0, np.interp(depth, (near, far), (250, 60)), 0)
    return np.dstack([grey.astype(np.uint8)] * 3)


def tinted(image: Array, instances: Array) -> Array:
    # The sensor's small holes would each get an outline.
    instances = instances.astype(np.uint16)
    instances = np.where(instances > 0, instances, cv2.morphologyEx(instances, cv2.MORPH_CLOSE, np.ones((5, 5))))
    colors, owned = PALETTE[(instances.astype(int) - 1) % len(PALETTE)], (instances > 0)[..., None]
    border = cv2.morphologyEx(instances, cv2.MORPH_GRADIENT, np.ones((3, 3)))[..., None] > 0
    grey = image.mean(axis=2, keepdims=True)
    return np.asarray(
        np.where(owned, np.where(border, colors, 0.3 * image + 0.25 * grey + 0.42 * colors), 0.6 * image), np.uint8
    )


class Sketch:
    """Draws in a frame's pixel coordinates on an enlarged window of it."""

    def __init__(self, frame: Frame, image: Array, instances: Array, width: int = PICTURE_WIDTH) -> None:
        self._intrinsics, self._T_camera_scene, self._instances = (
            frame.intrinsics,
            invert(frame.T_scene_camera),
            instances,
        )
        size = np.array(instances.shape[::-1])
        x, y, across, down = cv2.boundingRect((instances > 0).astype(np.uint8)) if instances.any() else (0, 0, *size)
        share = np.clip((np.array([across, down]) / size).max() * 1.35, MIN_ZOOM_SHARE, 1)
        self._corner = np.clip(np.array([x + across / 2, y + down / 2]) - share * size / 2, 0, (1 - share) * size)
        self._zoom = width / (share * size[0])
        box = (*self._corner, *np.minimum(self._corner + share * size, size))
        self.image = Image.fromarray(image).resize(
            (width, round(width * size[1] / size[0])), Image.Resampling.BICUBIC, box
        )
        self.pen = ImageDraw.Draw(self.image)

    def place(self, pixels: Array) -> Array:
        return np.asarray((np.asarray(pixels) + 0.5 - self._corner) * self._zoom)

    def line(self, points: Array, color: Color, width: int = 3) -> None:
        for ink, extra in ((INK, 3), (color, 0)):
            self.pen.line(points.ravel().tolist(), ink, width + extra, joint="curve")

    def spot(self, object_id: int) -> Array:
        """The place deepest inside an object's mask."""
        inside = cv2.distanceTransform(np.pad(self._instances == object_id, 1).astype(np.uint8), cv2.DIST_L2, 3)
        return self.place(np.array(np.unravel_index(inside.argmax(), inside.shape)[::-1]) - 1)

    def hand(self, grasp: Grasp, color: Color, width: int = 3) -> None:
        half = grasp.opening / 2
        fork = [
            (0, -half, 0.01),
            (0, -half, -0.035),
            (0, 0, -0.035),
            (0, 0, -0.065),
            (0, 0, -0.035),
            (0, half, -0.035),
            (0, half, 0.01),
        ]
        self.path(grasp.pose, np.array(fork), color, width)

    def path(self, pose: Pose, points: Array, color: Color, width: int) -> None:
        self.line(self.place(self._intrinsics.project(transform(self._T_camera_scene @ pose, points))), color, width)

    def graph(self, ids: Sequence[int], edges: set[tuple[int, int]]) -> None:
        spots = {i: self.spot(i) for i in ids}
        for upper, lower in sorted(edges):
            if upper in spots and lower in spots:
                along = unit(spots[lower] - spots[upper])
                tip, side = spots[lower] - 15 * along, np.array([-along[1], along[0]])
                self.line(np.array([spots[upper], tip - 8 * along]), PAPER)
                head = np.array([tip, tip - 17 * along + 8 * side, tip - 17 * along - 8 * side])
                self.pen.polygon(head.ravel().tolist(), PAPER, INK)
        for object_id, spot in spots.items():
            badge(self.pen, spot, object_id)


def badge(pen: ImageDraw.ImageDraw, centre: Array, object_id: int, radius: int = 13) -> None:
    pen.ellipse([*(centre - radius), *(centre + radius)], color_of(object_id), INK, 2)
    pen.text(tuple(centre), str(object_id), INK, font(round(1.2 * radius)), anchor="mm")


def scene_sketch(scene: Scene, width: int = PICTURE_WIDTH) -> Sketch:
    sketch = Sketch(scene.frame, tinted(backdrop(scene.frame), scene.instances), scene.instances, width)
    for found in scene.objects:
        if found.grasps:
            sketch.hand(found.grasps[0], color_of(found.id))
    sketch.graph(scene.ids, scene.graph.edges)
    return sketch


def overview(scene: Scene) -> Image.Image:
    sketch, row = scene_sketch(scene), 40
    picture = Image.new(
        "RGB", (sketch.image.width + PANEL_WIDTH, max(sketch.image.height, 130 + row * len(scene.ids))), INK
    )
    picture.paste(sketch.image)
    pen, left = ImageDraw.Draw(picture), sketch.image.width + 18
    pen.text((left, 16), "Pick order" if scene.ids else "No objects found", PAPER, font(22))
    for k, object_id in enumerate(scene.order):
        top, below = 56 + k * row, scene.graph.rests_on(object_id)
        badge(pen, np.array([left + 13, top + 16]), object_id)
        pen.text((left + 38, top), f"rests on {', '.join(map(str, below)) or 'the table'}", PAPER, font(15))
        pen.text((left + 38, top + 18), _grasp_summary(scene, object_id), FAINT, font(13))
    pen.text((left, picture.height - 50), "Arrow: rests on\nFork: the best grasp", FAINT, font(14))
    return picture


def _grasp_summary(scene: Scene, object_id: int) -> str:
    found = scene.object(object_id)
    if found.grasps:
        return f"grasp {found.grasps[0].score:.2f}, {1000 * found.grasps[0].width:.0f} mm wide"
    return f"no grasp: {max(found.rejected, key=found.rejected.__getitem__, default='too little is seen')}"
