"""Measured figures, with their counts and 95% intervals."""

from dataclasses import dataclass, replace
from typing import Any, SupportsInt

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest

RESAMPLES = 2000


@dataclass(frozen=True)
class Figure:
    value: float | None
    """None where there was nothing to count."""
    low: float | None
    high: float | None
    """Both None where too little was counted to tell."""
    part: float
    whole: int

    def __str__(self) -> str:
        interval = "" if self.low is None else f" [{self.low:g}, {self.high:g}]"
        return "none counted" if self.value is None else f"{self.value:g}{interval}  ({self.part:g} of {self.whole})"


def share(part: SupportsInt, whole: SupportsInt) -> Figure:
    """A percentage of independent trials, with Wilson's interval."""
    if not int(whole):
        return Figure(None, None, None, 0, 0)
    test = binomtest(int(part), int(whole))
    value, low, high = (round(100 * float(x), 1) for x in (test.statistic, *test.proportion_ci(method="wilson")))
    return Figure(value, low, high, int(part), int(whole))


def ratio(parts: ArrayLike, wholes: ArrayLike = 1, scale: float = 100) -> Figure:
    """A ratio of sums over scenes. Trials within a scene are not independent, so whole scenes are resampled."""
    part, whole = np.broadcast_arrays(np.asarray(parts, float), np.asarray(wholes, float))
    if not whole.sum() or (scale == 100 and part.sum() in (0, whole.sum())):
        return share(part.sum(), whole.sum())  # resampling would claim certainty
    picks = np.random.default_rng(0).integers(len(part), size=(RESAMPLES, len(part)))
    ratios = part[picks].sum(axis=1) / np.maximum(whole[picks].sum(axis=1), 1)
    value, low, high = (
        round(scale * float(x), 1 if scale == 100 else 2)
        for x in (part.sum() / whole.sum(), *np.percentile(ratios, (2.5, 97.5)))
    )
    figure = Figure(value, low, high, round(float(part.sum()), 2), int(whole.sum()))
    return figure if np.count_nonzero(whole) > 1 else replace(figure, low=None, high=None)  # one scene has no spread


def plain(report: dict[str, Any]) -> dict[str, Any]:
    """For JSON: each figure becomes its value, and its interval and counts go under `intervals` and `counts`."""
    result = {key: plain(item) if isinstance(item, dict) else item for key, item in report.items()}
    for key, item in report.items():
        if isinstance(item, Figure):
            result[key] = item.value
            result.setdefault("intervals", {})[key] = [item.low, item.high]
            result.setdefault("counts", {})[key] = [item.part, item.whole]
    return result
