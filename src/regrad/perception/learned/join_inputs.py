"""What the join network sees of two regions that may be one object."""

import numpy as np

from regrad.core.arrays import Array
from regrad.core.jit import jit, jit_leaf
from regrad.perception.borders import border_lengths
from regrad.perception.tabletop import Tabletop

POINTS = 56
MAX_GAP = 0.22  # m of something else between two parts of an object
SEGMENTS, STEPS = 14, 9
COLOR_LEVELS = 4
FEATURES = 49
MAX_REGIONS = 400  # the largest; a barely trained network gives thousands, whose pairs would take minutes


def join_inputs(table: Tabletop, regions: Array, sums: Array, counts: Array) -> tuple[Array, Array]:
    """(E, 2) region ids, the smaller first, and (E, FEATURES).

    `regions` are numbered from 1, and `sums / counts` is the mask network's mean opinion of each two of them.
    """
    frame, flat = table.frame, regions.ravel()
    pixels = np.flatnonzero(flat)
    areas = np.bincount(flat[pixels], minlength=len(sums))
    ids = np.flatnonzero(areas)
    ids = np.sort(ids[np.argsort(-areas[ids])[:MAX_REGIONS]])
    if len(ids) < 2:
        return np.zeros((0, 2), np.int64), np.zeros((0, FEATURES), np.float32)
    pixels, starts = pixels[np.argsort(flat[pixels], kind="stable")], (np.cumsum(areas) - areas)[ids]
    spread = np.arange(POINTS) * 0.618034 % 1
    rows, columns = np.divmod(pixels[starts[:, None] + (spread * areas[ids, None]).astype(int)], regions.shape[1])
    points = table.points[rows, columns].astype(float)
    normals = table.normals_at(rows.ravel(), columns.ravel()).reshape(points.shape).astype(float)
    colors = np.zeros(points.shape) if frame.color is None else frame.color[rows, columns] / 255
    shades = (colors * (COLOR_LEVELS - 1e-6)).astype(int) @ COLOR_LEVELS ** np.arange(3)
    histograms = np.array([np.bincount(row, minlength=COLOR_LEVELS**3) for row in shades]) / POINTS
    pixel = np.median(frame.depth[rows, columns], axis=1) / frame.intrinsics.fx
    borders = border_lengths(regions, ids.tolist(), frame.depth)[1:] * pixel[:, None, None]
    perimeters, sizes = borders.sum(axis=(1, 2)) + 1e-3, areas[ids] * pixel**2
    lows, highs = points.min(axis=1), points.max(axis=1)
    opinions, evidence = (sums / (counts + 1))[np.ix_(ids, ids)], counts[np.ix_(ids, ids)]
    own = np.column_stack([
        np.log(sizes / 0.002) / 1.5, np.log(sizes / perimeters / 0.006), np.tanh(lows[:, 2] / 0.03), highs[:, 2] / 0.1,
        np.linalg.norm(normals.mean(axis=1), axis=1), 3 * borders[:, 0, :2] / perimeters[:, None],
        3 * borders[:, 1:, 2].sum(axis=1) / perimeters, 2 * opinions.max(axis=1),
    ])  # fmt: skip
    box_gaps = np.linalg.norm(np.maximum(lows[:, None] - highs, lows - highs[:, None]).clip(0), axis=2)
    meet = borders[:, 1:].any(axis=2).astype(int)
    first, second = np.nonzero(np.triu((box_gaps < MAX_GAP) & (meet + meet @ meet + evidence > 0), 1))
    a, b = np.where(sizes[first] <= sizes[second], (first, second), (second, first))
    shared = borders[a, b + 1]
    features = np.column_stack([
        own[a], own[b], 4 * opinions[a, b] - 1, np.log1p(evidence[a, b]) / 3, np.log1p(shared / 0.005) / 2,
        4 * shared / perimeters[a, None], np.tanh((highs[a] - highs[b])[:, 2] / 0.01),
        np.tanh((lows[a] - lows[b])[:, 2] / 0.02), np.full(len(a), frame.color is not None),
        3 * np.minimum(histograms[a], histograms[b]).sum(axis=1) * (frame.color is not None),
        np.tanh(6 * np.linalg.norm(colors[a].mean(axis=1) - colors[b].mean(axis=1), axis=1)) * 2,
        _between(a, b, points, normals, colors, rows, columns, ids, regions, frame.depth),
    ])  # fmt: skip
    return np.column_stack([ids[a], ids[b]]), features.astype(np.float32)


@jit
def _between(
    firsts: Array, seconds: Array, points: Array, normals: Array, colors: Array, rows: Array, columns: Array,
    ids: Array, regions: Array, depth: Array,
) -> Array:  # fmt: skip
    """How the two surfaces continue each other, both ways round, and what is seen on lines between them."""
    found, nearest, gaps = np.zeros((len(firsts), 18)), np.zeros(POINTS, np.int64), np.zeros(POINTS)
    surfaces = np.concatenate((points, normals), axis=2).transpose(0, 2, 1).copy().astype(np.float32)
    distances = np.empty(POINTS, np.float32)
    for e, row in enumerate(found):
        for side, (a, b) in enumerate(((seconds[e], firsts[e]), (firsts[e], seconds[e]))):
            for i in range(POINTS):
                level, before = _continued(surfaces[a], i, surfaces[b], distances)
                nearest[i] = distances.argmin() if side else 0
                gaps[i] = distances[nearest[i]]
                row[3 * side] += 3 * (level >= 4) / POINTS
                row[3 * side + 1] += 6 * level / POINTS**2
                row[3 * side + 2] += 4 * before / POINTS**2
        order = np.argsort(gaps)
        row[6] = 2 * np.tanh(gaps[order[0]] ** 0.5 / 0.03)
        row[7] = 2 * np.tanh(gaps[order[POINTS // 2]] ** 0.5 / 0.08)
        for s in range(SEGMENTS):
            i = order[s]
            j = nearest[i]
            for k in range(3):
                step = (points[b, j, k] - points[a, i, k]) / (gaps[i] ** 0.5 + 0.003) * 2 / SEGMENTS
                row[8] += normals[a, i, k] * normals[b, j, k] * 1.5 / SEGMENTS
                row[9], row[10] = row[9] + step * normals[a, i, k], row[10] + step * normals[b, j, k]
                row[11] += abs(colors[a, i, k] - colors[b, j, k]) * 3 / SEGMENTS
            for kind, (p, q) in enumerate(((i, j), (s, s))):
                for share in range(1, STEPS + 1):
                    t = share / (STEPS + 1)
                    v = int(rows[a, p] + t * (rows[b, q] - rows[a, p]) + 0.5)
                    u = int(columns[a, p] + t * (columns[b, q] - columns[a, p]) + 0.5)
                    far = 1 / ((1 - t) / depth[rows[a, p], columns[a, p]] + t / depth[rows[b, q], columns[b, q]])
                    is_other = regions[v, u] != ids[a] and regions[v, u] != ids[b]
                    weight = 3 / SEGMENTS / STEPS
                    row[12 + 3 * kind] += weight * (depth[v, u] > far + 0.006)
                    row[13 + 3 * kind] += weight * (is_other and 0 < depth[v, u] < far - 0.003)
                    row[14 + 3 * kind] += weight * (depth[v, u] == 0)
    return found


@jit_leaf
def _continued(own: Array, i: int, other: Array, distances: Array) -> tuple[int, int]:
    """How many of the other's points are level with the i-th, and how many it is in front of. Both are (6, POINTS)."""
    f, level, before = np.float32, 0, 0
    px, py, pz, nx, ny, nz = own[0, i], own[1, i], own[2, i], own[3, i], own[4, i], own[5, i]
    for j in range(POINTS):
        x, y, z, u, v, w = px - other[0, j], py - other[1, j], pz - other[2, j], other[3, j], other[4, j], other[5, j]
        distances[j] = square = x * x + y * y + z * z
        ahead, behind, distance = x * u + y * v + z * w, x * nx + y * ny + z * nz, np.sqrt(square)
        level += (nx * u + ny * v + nz * w > f(0.9)) & (abs(ahead + behind) < f(0.006) + f(0.06) * distance)
        before += ahead > f(0.006) + f(0.15) * distance
    return level, before
