"""The names by which each stage's method is chosen."""

from enum import StrEnum
from pathlib import Path

from regrad.core.settings import Settings


class Method(StrEnum):
    LEARNED = "learned"
    GEOMETRIC = "geometric"


class Methods(Settings):
    masks: Method = Method.LEARNED
    relations: Method = Method.LEARNED
    grasps: Method = Method.LEARNED
    weights: Path | None = None
    """A folder written by `regrad train`. Models that it lacks are the released ones."""
