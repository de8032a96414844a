"""A scene with its frame, as the bytes of a NumPy archive without pickles."""

import io
import json
import zipfile

import numpy as np

from regrad.core.errors import InputError
from regrad.core.frame import MAX_IMAGE_SIDE, Frame
from regrad.core.scene import SCENE_FORMAT, Scene

MAX_BYTES = 16 * MAX_IMAGE_SIDE**2


def encode_scene(scene: Scene) -> bytes:
    frame, content = scene.frame, io.BytesIO()
    arrays = {
        "scene": np.frombuffer(json.dumps(scene.to_json()).encode(), np.uint8),
        "instances": scene.instances.astype(np.min_scalar_type(scene.instances.max())),
        "color": frame.color,
        "depth": frame.depth,
        "intrinsics": frame.intrinsics.matrix,
        "T_base_camera": frame.T_base_camera,
    }
    np.savez(content, **{name: array for name, array in arrays.items() if array is not None})  # type: ignore[arg-type]
    return content.getvalue()


def decode_scene(data: bytes, source: object) -> Scene:
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as stored:
            if sum(member.file_size for member in stored.zip.infolist()) > MAX_BYTES:
                raise InputError(f"{source} holds images of over {MAX_IMAGE_SIDE} pixels a side")
            if (content := json.loads(stored["scene"].tobytes()))["format"] != SCENE_FORMAT:
                raise InputError(f"{source} has format {content['format']}; this regrad reads format {SCENE_FORMAT}")
            frame = Frame(stored.get("color"), stored["depth"], stored["intrinsics"], stored.get("T_base_camera"))
            return Scene.from_json(content, frame, stored["instances"].astype(np.int32))
    except (ValueError, KeyError, TypeError, AttributeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{source} is not a readable scene: {error!r}") from error
