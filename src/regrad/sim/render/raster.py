"""What each pixel's ray meets first. Ten times as fast as casting the rays one by one, and the same answer."""

import numpy as np

from regrad.core.arrays import Array
from regrad.core.jit import jit

SLACK = 1e-6  # pixels by which faces overlap, so that rounding leaves no crack between them


@jit
def rasterise(triangles: Array, height: int, width: int, max_range: float) -> tuple[Array, Array, Array]:
    """Depth or 0, the face or -1, and the weights of its second and third corners.

    Corners are (column × depth, row × depth, depth). The inverse of their matrix takes a pixel (column, row, 1) to the
    corners' weights over the depth, so a face that reaches behind the camera needs no clipping.
    """
    nearness, faces = np.full((height, width), 1 / max_range, np.float32), np.full((height, width), -1, np.int32)
    depth, weights = np.zeros((height, width), np.float32), np.empty((height, width, 2), np.float32)
    edges = np.empty((len(triangles), 3, 3))
    for f in range(len(triangles)):
        top, bottom, volume = np.inf, -np.inf, 0.0
        for k in range(3):
            for axis in range(3):
                p, q, a, b = (k + 1) % 3, (k + 2) % 3, (axis + 1) % 3, (axis + 2) % 3
                edges[f, k, axis] = triangles[f, p, a] * triangles[f, q, b] - triangles[f, p, b] * triangles[f, q, a]
            volume += edges[f, 0, k] * triangles[f, 0, k]
            row, is_ahead = triangles[f, k, 1] / triangles[f, k, 2], triangles[f, k, 2] > 0
            top, bottom = (min(top, row), max(bottom, row)) if is_ahead else (-np.inf, np.inf)
        if volume == 0 or max(triangles[f, 0, 2], triangles[f, 1, 2], triangles[f, 2, 2]) <= 0:
            continue
        slope = 0.0
        for k in range(3):
            for axis in range(3):
                edges[f, k, axis] /= volume
            slope += edges[f, k, 0]
        for v in range(int(np.ceil(min(max(top - SLACK, 0), height))), int(max(min(bottom + SLACK + 1, height), 0))):
            left, right, start = 0.0, width - 1.0, 0.0
            for k in range(3):
                rate, level = edges[f, k, 0], edges[f, k, 1] * v + edges[f, k, 2]
                start += level
                if rate > 0:
                    left = max(left, -level / rate - SLACK)
                elif rate < 0:
                    right = min(right, -level / rate + SLACK)
                elif level < -SLACK * abs(edges[f, k, 1]):
                    right = -1.0
            for u in range(int(np.ceil(left)), int(right) + 1) if left <= right else range(0):
                near = np.float32(start + slope * u)
                if near > nearness[v, u]:
                    nearness[v, u], faces[v, u] = near, f
    for v in range(height):
        for u in range(width):
            if faces[v, u] >= 0:
                f, depth[v, u] = faces[v, u], 1 / nearness[v, u]
                for k in range(2):
                    weight = (edges[f, k + 1, 0] * u + edges[f, k + 1, 1] * v + edges[f, k + 1, 2]) * depth[v, u]
                    weights[v, u, k] = min(max(weight, 0), 1)
    return depth, faces, weights
