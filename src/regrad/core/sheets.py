"""Pages to print at their true size."""

from pathlib import Path

from PIL import Image

from regrad.core.errors import InputError

PAGE = (0.279, 0.21)  # m; it fits both A4 and Letter
PIXELS_PER_METRE = 10_000


def blank_page() -> Image.Image:
    return Image.new("L", (round(PAGE[0] * PIXELS_PER_METRE), round(PAGE[1] * PIXELS_PER_METRE)), 255)


def save_page(page: Image.Image, path: Path) -> None:
    if path.suffix.lower() not in (".pdf", ".png"):
        raise InputError(f"the sheet must be a .pdf or .png file, not {path}")
    page.point(lambda grey: 255 * (grey > 127), "1").save(path, dpi=(PIXELS_PER_METRE * 0.0254,) * 2)
