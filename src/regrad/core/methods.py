"""The names by which each stage's method is chosen."""

from pathlib import Path

from regrad.core.choices import GraspMethod, Method, RelationMethod
from regrad.core.settings import Settings


class Methods(Settings):
    masks: Method = Method.LEARNED
    relations: RelationMethod = RelationMethod.LEARNED
    grasps: GraspMethod = GraspMethod.LEARNED
    weights: Path | None = None
    """A folder written by `regrad train`. Models that it lacks are the released ones."""
