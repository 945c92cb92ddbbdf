"""Pictures to arrays. Dark is on."""

import io
import math

import numpy as np
from PIL import Image, ImageOps

from hebbit import checks
from hebbit.formats.containers import damage_reported
from hebbit.formats.shaping import Found, Sides
from hebbit.patterns import same_pattern, shape_text

_PAGED = "GIF", "TIFF", "PNG", "WEBP"  # the further frames of other formats are layers or previews
_FLAT_RANGE = 2.5 / 255  # compression noise on a blank page
_BINS = 1024


def has_picture_ending(ending: str) -> bool:
    return Image.registered_extensions().get(ending) in Image.OPEN


def open_picture(data: bytes) -> Image.Image | None:
    """With only its header read; None if it is no picture."""
    with damage_reported("picture"):
        try:
            return Image.open(io.BytesIO(data))
        except Image.UnidentifiedImageError:
            return None
        except Image.DecompressionBombError:
            pass
    raise _too_many_pixels()


def _too_many_pixels() -> ValueError:
    return ValueError(f"it has more than the limit of {checks.MAX_PIXELS:,} pixels. Shrink it first")


def read_picture(picture: Image.Image, size: tuple[int, int] | None, binary: bool, shape: Sides | None) -> Found:
    """For each frame, each pixel's darkness from 0 to 1, or whether it belongs to the darker part."""
    pixels = picture.width * picture.height
    if pixels > checks.MAX_PIXELS:
        raise _too_many_pixels()
    if size is None:
        what = f"a picture of {picture.height}x{picture.width}"
        checks.few_enough_neurons(pixels, what, "Resize it, as with size='64x64'.")
    with damage_reported("picture"):
        count = getattr(picture, "n_frames", 1) if picture.format in _PAGED else 1
        if size is not None:
            picture.draft(None, (8 * max(size), 8 * max(size)))  # JPEG can shrink as it decodes
    needed = 16 * picture.width * picture.height + 8 * count * (math.prod(size) if size else pixels)
    checks.fits_in_memory(needed, "reading it", "Shrink it first.")
    frames = []
    with damage_reported("picture"):
        for index in range(count):
            if index:
                picture.seek(index)
            darkness = _darkness(picture, size)
            frames.append(darkness > _threshold(darkness) if binary else darkness)
    if len({frame.shape for frame in frames}) > 1:
        raise ValueError("its pages differ in size. To resize them, give size=")
    if shape is not None and not same_pattern(frames[0].shape, shape):
        way_out = f". To resize it, give size='{shape_text(shape)}'" if len(shape) == 2 else ""
        raise ValueError(f"it is a picture of {shape_text(frames[0].shape)}, not of {shape_text(shape)}{way_out}")
    how = "one a picture" if count == 1 else "one a frame"
    return Found(np.stack(frames), how=how + ", resized" * (size is not None))


def _darkness(picture: Image.Image, size: tuple[int, int] | None) -> np.ndarray:
    upright = ImageOps.exif_transpose(picture)
    if upright.mode.startswith(("I", "F")):  # converting these to 8 bits would clip them
        levels = np.nan_to_num(np.asarray(upright).astype(np.float32))
        whites = [65535] if upright.mode.startswith("I;16") and levels.max() > 4095 else [1, 255, 4095, 65535]
        white = next((white for white in whites if levels.max() <= white), float(levels.max()))
        if "transparency" in upright.info:
            levels[levels == upright.info["transparency"]] = white
        grey = Image.fromarray(levels)
    elif upright.has_transparency_data:
        paper = Image.new("RGBA", upright.size, "white")
        grey, white = Image.alpha_composite(paper, upright.convert("RGBA")).convert("L"), 255
    else:
        grey, white = upright.getchannel("L") if upright.mode == "LAB" else upright.convert("L"), 255
    if size is not None:
        grey = grey.convert("F").resize(size[::-1], Image.Resampling.BOX)  # 8 bits would round thin lines away
    return 1 - np.asarray(grey, np.float32) / np.float32(white)


def _threshold(darkness: np.ndarray) -> float:
    """Otsu's: the cut that leaves the two groups of pixels farthest apart, so that faint ink counts as ink."""
    low, high = float(darkness.min()), float(darkness.max())
    if high - low < _FLAT_RANGE:
        return low - 1 if low + high > 1 else high + 1
    counts, edges = np.histogram(darkness, _BINS, (low, high))
    below, moment = np.cumsum(counts, dtype=float), np.cumsum(counts * np.arange(_BINS), dtype=float)
    spread = (moment[-1] * below[:-1] - moment[:-1] * below[-1]) ** 2 / (below[:-1] * (below[-1] - below[:-1]))
    best = np.flatnonzero(spread == spread.max())
    return float(edges[best[len(best) // 2] + 1])
