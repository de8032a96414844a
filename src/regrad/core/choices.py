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
    LEARNED = "learned"
    GEOMETRIC = "geometric"
