"""Export as a COCO instance dataset."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from regrad.core.arrays import Mask
from regrad.core.pictures import save_image
from regrad.dataset.records import Record
from regrad.dataset.regrad_writer import write_json
from regrad.view.overview import backdrop


def write_coco(scenes: Iterable[tuple[str, Record]], split: Path) -> None:
    """Beyond COCO, an image names its `depth_file_name`, and an annotation lists the `rests_on` object ids."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    categories: dict[str, int] = {}
    for scene, record in scenes:
        for index, view in enumerate(record.views, 1):
            color, depth, (height, width) = (
                f"images/{scene}_{index}.jpg",
                f"depth/{scene}_{index}.png",
                view.depth.shape,
            )
            save_image(split / color, backdrop(view.frame))
            save_image(split / depth, view.depth)
            images.append(
                {"id": len(images) + 1, "file_name": color, "depth_file_name": depth, "width": width, "height": height}
            )
            for number, (left, top, right, bottom) in view.boxes.items():
                mask = view.labels == number
                annotations.append({
                    "id": len(annotations) + 1, "image_id": len(images), "iscrowd": 0, "area": int(mask.sum()),
                    "category_id": categories.setdefault(record.objects[number - 1].category, len(categories) + 1),
                    "bbox": [left, top, right - left + 1, bottom - top + 1],
                    "segmentation": {"size": [height, width], "counts": _run_lengths(mask)},
                    "object_id": number, "rests_on": record.graph.rests_on(number),
                })  # fmt: skip
    named = [{"id": number, "name": name} for name, number in categories.items()]
    content = {"info": {"description": "regrad"}, "images": images, "annotations": annotations, "categories": named}
    write_json(split / "annotations.json", content)


def _run_lengths(mask: Mask) -> list[int]:
    """Down the columns, starting with background."""
    changes = np.flatnonzero(np.diff(mask.ravel(order="F"), prepend=False))
    return [int(length) for length in np.diff(changes, prepend=0, append=mask.size)]
