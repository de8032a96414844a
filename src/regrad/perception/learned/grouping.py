"""From the network's opinions on pairs of pixels to objects: small patches first, then average-linkage merging."""

import numpy as np

from regrad.core.arrays import Array, Mask
from regrad.core.jit import jit, jit_leaf
from regrad.perception.learned.mask_net import NEIGHBOURS, REACHES

BLOCK = 12  # pixels; a patch stays inside one block, so that a leak in a border cannot join two objects
SURE = 0.8
MIN_PATCH = 6  # pixels
MERGE = 0.65  # the mean probability above which two regions are merged; the join network judges the rest
EASE, SMALL = 0.3, 60  # a region of SMALL pixels needs half of EASE less, as it is seldom a whole object
MIN_EVIDENCE = 6.0  # pairs' worth of doubt added to every mean


def group(is_object: Mask, near: Array, far: Array) -> tuple[Array, Array, Array]:
    """`near` is (NEIGHBOURS, H, W) and `far` is (REACHES, H/2, W/2), as probabilities.

    Returns (H, W) labels from 1, and for each two labels the sum and the count of the probabilities between them.
    """
    linked = np.zeros(near.shape, bool)
    linked[0, :, :-1], linked[1, :-1] = is_object[:, :-1] & is_object[:, 1:], is_object[:-1] & is_object[1:]
    links = np.flatnonzero(linked)
    roots = _patches(links[np.argsort(-near.ravel()[links])], near.ravel(), *is_object.shape).reshape(is_object.shape)
    patches = np.zeros(is_object.shape, np.int64)
    patches[is_object] = np.unique(roots[is_object], return_inverse=True)[1] + 1
    sums, counts = np.zeros((2, patches.max() + 1, patches.max() + 1), np.float32)
    _tally(patches, near, np.array(NEIGHBOURS), 1, sums, counts)
    _tally(patches, far, np.array(REACHES), 2, sums, counts)
    roots, labels = np.unique(_merged(sums, counts, np.bincount(patches.ravel())), return_inverse=True)
    return labels[patches], sums[np.ix_(roots, roots)], counts[np.ix_(roots, roots)]


@jit_leaf
def _root(parents: Array, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@jit
def _patches(links: Array, strengths: Array, height: int, width: int) -> Array:
    parents, sizes = np.arange(height * width), np.ones(height * width, np.int64)
    for is_sweeping_up in (False, True):
        for link in links:
            is_down, pixel = divmod(link, height * width)
            a, b = _root(parents, pixel), _root(parents, pixel + (width if is_down else 1))
            if is_sweeping_up:
                joins = min(sizes[a], sizes[b]) < MIN_PATCH
            else:
                joins = strengths[link] > SURE and ((pixel // width if is_down else pixel % width) + 1) % BLOCK != 0
            if joins and a != b:
                parents[b] = a
                sizes[a] += sizes[b]
    return np.array([_root(parents, pixel) for pixel in range(height * width)])


@jit_leaf
def _tally(patches: Array, same: Array, offsets: Array, stride: int, sums: Array, counts: Array) -> None:
    for k in range(len(offsets)):
        dv, du = offsets[k, 0], offsets[k, 1]
        for v in range(same.shape[1] - dv):
            for u in range(max(-du, 0), same.shape[2] - max(du, 0)):
                a, b = patches[stride * v, stride * u], patches[stride * (v + dv), stride * (u + du)]
                if a and b and a != b:
                    sums[a, b] = sums[b, a] = sums[a, b] + same[k, v, u]
                    counts[a, b] = counts[b, a] = counts[a, b] + 1


@jit
def _merged(sums: Array, counts: Array, areas: Array) -> Array:
    size = len(sums)
    parents, best, partner = np.arange(size), np.zeros(size, np.float32), np.zeros(size, np.int64)
    stale = np.ones(size, np.bool_)
    while True:
        for a in np.flatnonzero(stale):
            best[a], stale[a] = 0, False
            for b in range(size):
                mean = (sums[a, b] + 0.3 * MIN_EVIDENCE) / (counts[a, b] + MIN_EVIDENCE) if counts[a, b] else 0.0
                if counts[a, b]:
                    mean += EASE * SMALL / (SMALL + min(areas[a], areas[b]))
                if mean > best[a]:
                    best[a], partner[a] = mean, b
        a = best.argmax()
        b = partner[a]
        if best[a] <= MERGE:
            return np.array([_root(parents, patch) for patch in range(size)])
        parents[b], stale[a], stale[b] = a, True, True
        areas[a] += areas[b]
        for c in range(size):
            if counts[b, c] and c != a:
                sums[a, c] = sums[c, a] = sums[a, c] + sums[b, c]
                counts[a, c] = counts[c, a] = counts[a, c] + counts[b, c]
            if counts[b, c]:
                counts[b, c] = counts[c, b] = 0
            stale[c] |= best[c] > 0 and (partner[c] == a or partner[c] == b)
