"""Saving images, whole or not at all."""

import io
from pathlib import Path

from PIL import Image

from regrad.core.arrays import Array
from regrad.core.files import write_atomically


def save_image(path: Path, image: Image.Image | Array) -> None:
    """As PNG or JPEG, by the path's suffix. An array is RGB, or one channel of 8 or 16 bits."""
    picture, content = image if isinstance(image, Image.Image) else Image.fromarray(image), io.BytesIO()
    picture.save(content, Image.registered_extensions()[path.suffix.lower()], compress_level=1, quality=95)
    write_atomically(path, content.getvalue())
