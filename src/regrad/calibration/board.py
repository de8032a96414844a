"""The board: printing it, and finding its corners."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from regrad.core.arrays import Array
from regrad.core.sheets import PIXELS_PER_METRE, blank_page, save_page

SQUARES, SQUARE = (6, 4), 0.042  # m; it fits both A4 and Letter, and is read at a metre by a 640×480 camera
BOARD = cv2.aruco.CharucoBoard(SQUARES, SQUARE, 0.75 * SQUARE, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50))
MIN_CORNERS = 8


def board_image(pixels_per_square: int) -> Array:
    return np.asarray(BOARD.generateImage(tuple(count * pixels_per_square for count in SQUARES)))


def save_sheet(path: Path) -> None:
    page = blank_page()
    board = Image.fromarray(board_image(round(SQUARE * PIXELS_PER_METRE)))
    page.paste(board, ((page.width - board.width) // 2, (page.height - board.height) // 2))
    caption = f"regrad calibration board. Print at 100%, for squares of {1000 * SQUARE:g} mm, and mount it flat."
    ImageDraw.Draw(page).text((page.width // 2, page.height - 110), caption, 0, ImageFont.load_default(36), "mm")
    save_page(page, path)


def find_corners(color: Array) -> tuple[Array, Array] | None:
    """(N, 3) on the board and (N, 2) in the image, or None if too few are seen."""
    grey = cv2.cvtColor(color, cv2.COLOR_RGB2GRAY)
    pixels, ids, *_ = cv2.aruco.CharucoDetector(BOARD).detectBoard(grey)
    if ids is None or len(ids) < MIN_CORNERS:
        return None
    # The detector's pixel origin differs between OpenCV's releases. This settles the corners in the usual one.
    criteria = (cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_COUNT, 40, 0.001)
    pixels = cv2.cornerSubPix(grey, pixels.reshape(-1, 1, 2), (3, 3), (-1, -1), criteria)
    return np.asarray(BOARD.getChessboardCorners(), float)[ids.ravel()], pixels.reshape(-1, 2).astype(float)
