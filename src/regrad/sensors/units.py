"""The unit of a saved depth image."""

import logging

import numpy as np

from regrad.core.arrays import Array
from regrad.core.errors import InputError
from regrad.core.frame import PLAUSIBLE_DEPTH

MILLIMETRE = 0.001
USUAL_UNITS = {"m": 1.0, "cm": 0.01, "mm": MILLIMETRE, "0.2 mm": 0.0002, "0.125 mm": 0.000125, "0.1 mm": 0.0001}
MAX_FLOAT_METRES = 20  # no depth camera sees this far, so such floats are millimetres
DOUBTFUL_DEPTH = 2.5  # m; a close scene in tenths of a millimetre passes for one this far away
SATURATED = 65535  # some cameras write this for no reading
BRIGHTEST = 255  # of an 8-bit picture, which a script may have saved with more bits

log = logging.getLogger(__name__)


def in_metres(raw: Array, origin: str, depth_scale: float | None = None, stated_unit: float | None = None) -> Array:
    """Depth in metres, with 0 for no reading. The user's `depth_scale` overrides the unit that the files state."""
    if raw.ndim == 3 and 1 in (raw.shape[0], raw.shape[2]):
        raw = raw.squeeze(2 if raw.shape[2] == 1 else 0)
    if raw.ndim != 2 or raw.dtype.kind not in "uif" or raw.dtype.itemsize == 1:
        raise InputError(
            f"the depth is {raw.dtype} of shape {raw.shape}, not one channel of 16-bit integers or floats; an 8-bit or "
            "colourised picture has lost the distances, so save the raw depth and give it with --depth"
        )
    is_float, raw = raw.dtype.kind == "f", raw.astype(np.promote_types(raw.dtype, np.float32))
    seen = np.isfinite(raw) & (raw > 0) & (raw != SATURATED)
    if not seen.any():
        raise InputError("the depth image is empty: no pixel has a reading")
    median, farthest = float(np.median(raw[seen])), raw[seen].max()
    is_metres = is_float and median < MAX_FLOAT_METRES
    assumed = 1.0 if is_metres else stated_unit or MILLIMETRE
    unit = assumed if depth_scale is None else checked_unit(depth_scale)
    if not _is_plausible(median * unit):
        raise InputError(
            f"at {unit:g} m a unit the median depth is {median * unit:.3g} m, outside {PLAUSIBLE_DEPTH[0]}–"
            f"{PLAUSIBLE_DEPTH[1]} m; {_advice(median, unit)}"
        )
    is_guessed = not (depth_scale or stated_unit)
    if is_guessed and not is_metres and farthest <= BRIGHTEST:
        raise InputError(
            f"no depth is above {BRIGHTEST}, so this seems to be an 8-bit picture; give the raw depth with --depth "
            "or, if these are distances, their unit in metres with --depth-scale"
        )
    if is_guessed and is_metres and farthest == 1:
        log.warning(
            "%s: the largest depth is exactly 1, as if scaled to 0–1; if it is in metres, say so with --depth-scale 1",
            origin,
        )
    if is_guessed and not is_metres and median * unit > DOUBTFUL_DEPTH:
        log.warning(
            "%s: read as millimetres, the scene is %.1f m away; if it is not, %s",
            *(origin, median * unit, _advice(median, unit)),
        )
    return (np.where(seen, raw, 0) * np.float64(unit)).astype(np.float32)


def checked_unit(depth_scale: float) -> float:
    """In metres. RealSense says 0.001 for a millimetre and Open3D says 1000; no camera's unit is over a metre."""
    if not 0 < depth_scale < np.inf:
        raise InputError(f"--depth-scale must be a positive number, such as 0.001 for millimetres, not {depth_scale:g}")
    return min(depth_scale, 1 / depth_scale)


def _is_plausible(metres: float) -> bool:
    return PLAUSIBLE_DEPTH[0] <= metres <= PLAUSIBLE_DEPTH[1]


def _advice(median: float, tried: float) -> str:
    fitting = [
        f"{unit:g} for {name}" for name, unit in USUAL_UNITS.items() if unit != tried and _is_plausible(median * unit)
    ]
    return "give the depth's unit in metres with --depth-scale" + (f" ({', '.join(fitting)})" if fitting else "")
