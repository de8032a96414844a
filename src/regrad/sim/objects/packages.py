"""Closed packages and other blocky things. Sizes are those of real goods, in metres."""

import numpy as np
from numpy.random import Generator

from regrad.sim.objects.solids import Solid, block, circle, disc, egg, hull, rectangle, rod, turned, union


def box(rng: Generator) -> Solid:
    return block(rng.uniform(0.05, 0.15), rng.uniform(0.025, 0.075), rng.uniform(0.05, 0.2))


def cereal_box(rng: Generator) -> Solid:
    height = rng.uniform(0.15, 0.3)
    return block(height * rng.uniform(0.55, 0.8), rng.uniform(0.03, 0.075), height)


def parcel(rng: Generator) -> Solid:
    return block(*rng.uniform([0.1, 0.07, 0.04], [0.24, 0.17, 0.13]))


def book(rng: Generator) -> Solid:
    length, thickness = rng.uniform(0.13, 0.28), rng.uniform(0.012, 0.05)
    width, overhang = length * rng.uniform(0.6, 0.78), rng.uniform(0, 0.004)
    cover, spine = block(length, width, 0.002), block(length, 0.003, thickness).at(y=(width - 0.003) / 2)
    pages = block(length - 2 * overhang, width - overhang, thickness).at(y=overhang / 2)
    return Solid(
        union([pages, cover, cover.at(z=thickness - 0.002), spine]).surface, block(length, width, thickness).parts
    )


def can(rng: Generator) -> Solid:
    radius, height = rng.uniform(0.024, 0.045), rng.uniform(0.035, 0.14)
    return disc(radius, height)


def tube(rng: Generator) -> Solid:
    return disc(rng.uniform(0.016, 0.04), rng.uniform(0.14, 0.27))


def cake_tin(rng: Generator) -> Solid:
    radius, height = rng.uniform(0.05, 0.115), rng.uniform(0.04, 0.11)
    lip = radius + rng.uniform(0.0005, 0.004)
    return turned((radius, 0), (radius, 0.8 * height), (lip, 0.8 * height), (lip, height))


def lunch_box(rng: Generator) -> Solid:
    x, y, z = rng.uniform([0.09, 0.06, 0.035], [0.22, 0.14, 0.09])
    taper, rounding, lip = rng.uniform(0.8, 1), rng.uniform(0.008, 0.022), rng.uniform(0, 0.012)
    body = hull(rectangle(x * taper, y * taper, 0, rounding), rectangle(x, y, z, rounding))
    return body + block(x + lip, y + lip, 0.008, rounding).at(z=z - 0.002)


def bottle(rng: Generator) -> Solid:
    radius, height = rng.uniform(0.022, 0.042), rng.uniform(0.11, 0.27)
    neck, shoulder = radius * rng.uniform(0.35, 0.6), height * rng.uniform(0.55, 0.75)
    throat = shoulder + (height - shoulder) * rng.uniform(0.3, 0.7)
    return turned((radius, 0), (radius, shoulder), (neck, throat), (neck, height))


def flat_bottle(rng: Generator) -> Solid:
    x, y, z = rng.uniform([0.06, 0.032, 0.1], [0.11, 0.06, 0.2])
    rounding, cap = y * rng.uniform(0.25, 0.49), rng.uniform(0.011, 0.016)
    body = hull(rectangle(x, y, 0, rounding), rectangle(x, y, z * rng.uniform(0.6, 0.9), rounding), circle(cap, z, 12))
    bottle = body + disc(cap, 0.035, 12).at(z=z - 0.002)
    return bottle + block(0.075, 0.025, 0.028, 0.005).at(0.015, 0, z + 0.03) if rng.random() < 0.4 else bottle


def pouch(rng: Generator) -> Solid:
    x, y, z = rng.uniform([0.09, 0.06, 0.025], [0.22, 0.14, 0.07])
    filling = egg(x, y, z, rng.uniform(0.4, 0.8)).parts[0]
    return hull(filling * rng.uniform(0.96, 1.04, (len(filling), 1)), rectangle(x * 1.1, y * 0.9))


def squeeze_tube(rng: Generator) -> Solid:
    radius, length = rng.uniform(0.014, 0.025), rng.uniform(0.1, 0.18)
    return disc(0.8 * radius, 0.022, 12) + hull(circle(radius, 0.02, 12), rectangle(3 * radius, 0.003, length))


def tin(rng: Generator) -> Solid:
    x, y, z = rng.uniform([0.08, 0.045, 0.025], [0.16, 0.078, 0.09])
    return block(x, y, z, y * rng.uniform(0.15, 0.45))


def jar(rng: Generator) -> Solid:
    radius, height = rng.uniform(0.026, 0.04), rng.uniform(0.06, 0.14)
    lid = radius * rng.uniform(0.75, 0.95)
    return turned((0.9 * radius, 0), (radius, 0.008), (radius, height - 0.025), (lid, height - 0.015), (lid, height))


def wedge(rng: Generator) -> Solid:
    x, y, z = rng.uniform([0.07, 0.035, 0.03], [0.16, 0.075, 0.07])
    return hull(rectangle(x, y), rectangle(x * 0.3, y, z) + np.array([x * rng.uniform(0, 0.35), 0, 0]))


def gable_carton(rng: Generator) -> Solid:
    side, height = rng.uniform(0.05, 0.075), rng.uniform(0.09, 0.2)
    body = hull(rectangle(side, side), rectangle(side, side, height), rectangle(side, 0.004, height + side * 0.4))
    return body + block(side, 0.004, 0.016).at(z=height + side * 0.38)


def toy_brick(rng: Generator) -> Solid:
    pitch, count = rng.uniform(0.018, 0.034), rng.integers(2, 5)
    studs = [(pitch * (i - (count - 1) / 2), pitch * j / 2) for i in range(count) for j in (-1, 1)]
    brick = block(count * pitch, 2 * pitch, 1.2 * pitch)
    return union([brick, *(disc(0.3 * pitch, 0.25 * pitch, 12).at(x, y, 1.19 * pitch) for x, y in studs)])


def hexagonal_box(rng: Generator) -> Solid:
    return disc(rng.uniform(0.025, 0.044), rng.uniform(0.04, 0.18), 6)


def case(rng: Generator) -> Solid:
    x, y, z = rng.uniform([0.12, 0.05, 0.025], [0.22, 0.11, 0.06])
    shell = hull(
        rectangle(x - 0.01, y - 0.01),
        rectangle(x, y, 0.005),
        rectangle(x, y, z - 0.005),
        rectangle(x - 0.01, y - 0.01, z),
    )
    return shell + rod((-x / 4, y / 2, z / 2), (x / 4, y / 2, z / 2), 0.004)
