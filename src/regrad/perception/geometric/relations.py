"""The height rule: an object rests on another if, where their footprints overlap, it is the higher and is near."""

from itertools import permutations

import numpy as np
from scipy.spatial import KDTree

from regrad.core.graph import SupportGraph
from regrad.core.polygons import footprint, inside
from regrad.perception.cloud import Cloud

MIN_POINTS = 8  # of the upper object over the lower one's footprint
EDGE_NOISE = 0.003  # m by which a footprint is too large
MAX_GAP = 0.03  # m between the seen surfaces of two objects that touch
OFF_TABLE = 0.012  # m


class HeightRule:
    def relate(self, cloud: Cloud) -> SupportGraph:
        points = {i: cloud.of(i) for i in cloud.members}
        trees = {i: KDTree(own) for i, own in points.items()}
        footprints = {i: footprint(own) for i, own in points.items()}
        edges = []
        for upper, lower in permutations(points, 2):
            over = points[upper][inside(points[upper], footprints[lower], -EDGE_NOISE)]
            under = points[lower][inside(points[lower], footprints[upper], 5 * EDGE_NOISE)]
            if (
                len(over) < MIN_POINTS
                or not len(under)
                or np.isinf(trees[lower].query(points[upper], distance_upper_bound=MAX_GAP)[0]).all()
            ):
                continue
            bottom = np.percentile(over[:, 2], 5)
            if (
                bottom > OFF_TABLE
                and np.median(over[:, 2]) > np.median(under[:, 2])
                and bottom > np.percentile(under[:, 2], 20) - EDGE_NOISE
            ):
                edges.append((upper, lower))
        return SupportGraph.certain(edges)
