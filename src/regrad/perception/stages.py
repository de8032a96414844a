"""The three stages of perception. Geometry and learned models stand behind the same interfaces."""

from typing import Protocol

from regrad.core.arrays import Array
from regrad.core.graph import SupportGraph
from regrad.core.scene import SceneObject
from regrad.perception.cloud import Cloud
from regrad.perception.tabletop import Tabletop


class Segmenter(Protocol):
    def segment(self, table: Tabletop) -> Array:
        """(H, W) object ids, with 0 for no object."""


class RelationModel(Protocol):
    def relate(self, cloud: Cloud) -> SupportGraph: ...


class GraspDetector(Protocol):
    def detect(self, cloud: Cloud, graph: SupportGraph, thorough: bool = False) -> list[SceneObject]:
        """Every object of the cloud, with its grasps in the scene's frame."""
