"""Pictures to arrays. Dark is on."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps


def is_picture(path: Path) -> bool:
    return Image.registered_extensions().get(path.suffix.lower()) in Image.OPEN


def read_picture(path: Path, size: tuple[int, int] | None, binary: bool) -> np.ndarray:
    """Each pixel's darkness from 0 to 1, or whether it is darker than the middle of the picture's range."""
    with Image.open(path) as opened:
        picture = ImageOps.exif_transpose(opened).convert("RGBA")
    grey = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("L")
    if size is not None:
        grey = grey.resize(size[::-1], Image.Resampling.BOX)
    darkness = 1 - np.asarray(grey, np.float32) / 255
    if not binary:
        return darkness
    low, high = darkness.min(), darkness.max()
    return darkness > ((low + high) / 2 if low < high else 0.5)
