"""The dataset's own file format: one NumPy archive for each scene, with its images inside as PNG and JPEG."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from regrad.core.arrays import Array
from regrad.core.errors import InputError
from regrad.core.graph import SupportGraph
from regrad.core.intrinsics import Intrinsics
from regrad.dataset.records import GraspLabels, ObjectLabel, Record, View
from regrad.sim.body import Body
from regrad.sim.layout import Layout
from regrad.sim.objects.shape import Shape
from regrad.sim.render.stage import Lighting

FORMAT = 1
JPEG_QUALITY = 92


def scene_path(folder: Path, number: int) -> Path:
    return folder / f"{number:05d}.npz"


def scene_paths(folder: Path) -> list[Path]:
    """The scenes of a split's folder, or of all splits in a dataset's."""
    paths = sorted(path for pattern in ("[0-9]*.npz", "*/[0-9]*.npz") for path in folder.glob(pattern))
    if not paths:
        raise InputError(f"{folder} holds no scenes; make some with `regrad dataset generate`")
    return paths


def encode(record: Record) -> bytes:
    """The same record always gives the same bytes."""
    if record.layout is None or record.lighting is None:
        raise InputError("only a generated scene, which has its geometry, can be stored in this format")
    placed = [*record.layout.objects, *record.layout.fixtures]
    shapes = [body.shape for body, _ in placed]
    header = {
        "format": FORMAT,
        "objects": len(record.objects),
        "rests_on": sorted(record.graph.edges),
        "bodies": [
            {"name": b.shape.name, "category": b.shape.category, "mass": b.mass, "friction": b.friction,
             "damping": b.damping, "pose": pose.tolist(), "vertices": len(b.shape.vertices),
             "faces": len(b.shape.faces), "parts": [len(part) for part in b.shape.parts]}
            for b, pose in placed
        ],
        "views": [{"pose": v.T_world_camera.tolist(), "intrinsics": astuple(v.intrinsics)} for v in record.views],
        "lighting": [np.asarray(value).tolist() for value in astuple(record.lighting)],
    }  # fmt: skip
    arrays = {
        "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
        "vertices": np.concatenate([shape.vertices for shape in shapes]),
        "faces": np.concatenate([shape.faces for shape in shapes]),
        "parts": np.concatenate([part for shape in shapes for part in shape.parts]),
        "textures": np.stack([body.texture for body, _ in placed]),
    }
    arrays |= {f"face_colors_{k}": shape.face_colors for k, shape in enumerate(shapes) if shape.face_colors is not None}
    arrays |= {f"grasp_{column.name}": getattr(record.grasps, column.name) for column in fields(GraspLabels)}
    images: dict[str, Array] = {}
    for k, view in enumerate(record.views):
        images |= {
            f"depth_{k}": cv2.imencode(".png", view.depth)[1],
            f"labels_{k}": cv2.imencode(".png", view.labels)[1],
        }
        if view.color is not None:
            images[f"color_{k}"] = cv2.imencode(
                ".jpg", view.color[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
            )[1]
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, array in (arrays | images).items():
            member = io.BytesIO()
            np.save(member, array)
            method = zipfile.ZIP_STORED if name in images else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), member.getvalue(), method, compresslevel=1)
    return content.getvalue()


class SceneFile:
    """Reads only what is asked for, so that training pays for one view at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as archive:
            self._header: dict[str, Any] = json.loads(archive["header"].tobytes())
            if self._header["format"] != FORMAT:
                raise InputError(f"{path} has format {self._header['format']}; this regrad reads format {FORMAT}")
        self.view_count = len(self._header["views"])
        self.graph = SupportGraph.certain(map(tuple, self._header["rests_on"]))
        described = self._header["bodies"][: self._header["objects"]]
        self.objects = [ObjectLabel(body["name"], body["category"], np.array(body["pose"])) for body in described]

    @contextmanager
    def _open(self) -> Iterator[Any]:
        try:
            with self.path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
                yield archive
        except (OSError, ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{self.path} is not a readable scene file: {error}") from error

    def view(self, index: int, with_color: bool = True) -> View:
        with self._open() as archive:
            depth, labels, color = (
                cv2.imdecode(archive[key], cv2.IMREAD_UNCHANGED) if key in archive else None
                for key in (f"depth_{index}", f"labels_{index}", f"color_{index}" if with_color else "")
            )
        camera = self._header["views"][index]
        color = None if color is None else cv2.cvtColor(color, cv2.COLOR_BGR2RGB)
        return View(
            np.array(camera["pose"]), Intrinsics(*camera["intrinsics"]), np.asarray(depth), np.asarray(labels), color
        )

    def grasps(self) -> GraspLabels:
        with self._open() as archive:
            return GraspLabels(*(archive[f"grasp_{column.name}"] for column in fields(GraspLabels)))

    def layout(self) -> Layout:
        bodies, placed = self._header["bodies"], []
        with self._open() as archive:
            vertices, faces = (_pieces(archive[key], [body[key] for body in bodies]) for key in ("vertices", "faces"))
            parts = _pieces(archive["parts"], [size for body in bodies for size in body["parts"]])
            for k, (body, texture) in enumerate(zip(bodies, archive["textures"], strict=True)):
                own_parts = tuple(next(parts) for _ in body["parts"])
                colors = archive.get(f"face_colors_{k}")
                shape = Shape(body["name"], body["category"], next(vertices), next(faces), own_parts, colors)
                placed.append(
                    (
                        Body(shape, texture, body["mass"], body["friction"], tuple(body["damping"])),
                        np.array(body["pose"]),
                    )
                )
        return Layout(tuple(placed[: len(self.objects)]), tuple(placed[len(self.objects) :]))

    @property
    def lighting(self) -> Lighting:
        ambient, directions, colors = self._header["lighting"]
        return Lighting(ambient, np.array(directions), np.array(colors))

    def record(self) -> Record:
        views = [self.view(index) for index in range(self.view_count)]
        return Record(self.objects, self.graph, views, self.grasps(), self.layout(), self.lighting)


def _pieces(array: Array, lengths: Sequence[int]) -> Iterator[Array]:
    return iter(np.split(array, np.cumsum(lengths)[:-1]))
