"""Names that users choose among. They are here, apart from the work, so that the command's help is quick."""

from enum import StrEnum


class Split(StrEnum):
    """Seen splits hold other objects of the training categories; unseen ones hold other categories."""

    TRAIN = "train"
    SEEN_VAL = "seen_val"
    SEEN_TEST = "seen_test"
    UNSEEN_VAL = "unseen_val"
    UNSEEN_TEST = "unseen_test"


class Preset(StrEnum):
    MIXED = "mixed"
    PAPER = "paper"
    HEAP = "heap"
    STACKS = "stacks"
    TOWERS = "towers"
    BRIDGES = "bridges"
    LEANING = "leaning"
    NESTED = "nested"
    FLUSH = "flush"
    OVERHANGS = "overhangs"
    BIN = "bin"
    ROOM = "room"


class RendererName(StrEnum):
    AUTO = "auto"
    SAPIEN = "sapien"
    RAYCAST = "raycast"


class Method(StrEnum):
    """For masks."""

    LEARNED = "learned"
    GEOMETRIC = "geometric"


class RelationMethod(StrEnum):
    LEARNED = "learned"
    GEOMETRIC = "geometric"
    VMRN_RGB = "vmrn_rgb"
    VMRN_DEPTH = "vmrn_depth"
    VMRN_DEPTH_PLAIN = "vmrn_depth_plain"
    """Trained without domain randomisation."""


class GraspMethod(StrEnum):
    LEARNED = "learned"
    GEOMETRIC = "geometric"
    REGNET = "regnet"
    GCN = "gcn"
