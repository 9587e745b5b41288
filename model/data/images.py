"""Image files: alone, in folders, or in a list."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from xnorforge.base.errors import InputError
from xnorforge.base.outputs import note_input
from xnorforge.model import limits
from xnorforge.model.reading import Array, reading
from xnorforge.model.words import text_array

FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "GIF", "WEBP", "PPM")
KINDS = "PNG, JPEG, BMP, TIFF, GIF, WebP or Netpbm"
SIGNATURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|BM....\0{4}|II\*\0|MM\0\*|GIF8[79]a|RIFF....WEBP|P[1-6]\s+[\d#]", re.S
)
# With formats that we do not read, so that those are refused and not passed over.
SUFFIX = re.compile(
    r"\.(png|jpe?g|jfif|bmp|tiff?|gif|webp|p[bgpn]m|hei[cf]|avif|jp2|jxl|tga|dcm)$", re.I
)
SPLIT = re.compile(
    r"(?<![a-z])(train(ing)?|test(ing)?|e?val(id|idation)?|dev)(set)?(?![a-z])", re.I
)
DEEPEST = 8

log = logging.getLogger(__name__)


def is_image_name(name: str) -> bool:
    return bool(SUFFIX.search(name))


def image_files(folder: Path) -> tuple[str, ...]:
    """Paths within the folder, with the numbers in them in order: 2.png before 10.png."""
    found = sorted((file.relative_to(folder) for file in _files(folder, DEEPEST)), key=_in_order)
    files = tuple(file.as_posix() for file in found if is_image_name(file.name))
    if not files:
        raise InputError(f"the folder holds no {KINDS} files")
    if others := [file for file in found if not is_image_name(file.name)]:
        log.info("files that are not images are left out: %d, such as %s", len(others), others[0])
    return files


def folder_labels(folder: Path, files: Sequence[str]) -> Array | None:
    """Each subfolder is a class."""
    paths = [file.split("/") for file in files]
    loose = [parts[0] for parts in paths if len(parts) == 1]
    if len(loose) == len(files):
        return None
    if loose:
        raise InputError(f"{loose[0]} lies beside the class folders; move it into one")
    tops = sorted({parts[0] for parts in paths})
    splits = [top for top in tops if SPLIT.search(top)]
    inner = {(parts[0], parts[1]) for parts in paths if len(parts) > 2}
    share_folders = len({name for _, name in inner}) < len(inner)
    holds_classes = all(len(parts) > 2 for parts in paths) and (len(tops) == 1 or share_folders)
    # One folder named "train" among others may hold trains.
    if holds_classes or len(splits) > 1:
        choices = " or ".join(f"--data {folder / top}" for top in (splits or tops)[:3])
        raise InputError(
            f"its folders look like parts of a data set, not classes; give {choices}, or the "
            "class of each image with --labels"
        )
    return text_array([parts[0] for parts in paths])


def read_images(folder: Path, files: Sequence[str]) -> Array:
    """The pixels have a last axis of red, green and blue only if some image has colour."""
    images: list[Array] = []
    for file in files:
        note_input(folder / file)
        with reading(folder / file, f"a {KINDS} image"):
            images.append(read_image(folder / file))
        first, image = images[0], images[-1]
        if (image.shape[:2], image.dtype) != (first.shape[:2], first.dtype):
            raise InputError(f"{file} is {_describe(image)} but {files[0]} is {_describe(first)}")
        limits.require_within(image.nbytes * len(files), limits.DATA_BYTES, "the unpacked size")
    if any(image.ndim == 3 for image in images):
        images = [image if image.ndim == 3 else np.dstack([image] * 3) for image in images]
    return np.stack(images)


def read_image(path: Path) -> Array:
    # Pillow is slow to import and most runs do not need it.
    from PIL import Image, ImageOps

    with Image.open(path, formats=FORMATS) as image:
        limits.require_within(image.width * image.height, limits.IMAGE_PIXELS, "the pixel count")
        # A camera's JPEG may carry a preview as a second frame.
        if image.format != "MPO" and (frames := getattr(image, "n_frames", 1)) > 1:
            raise InputError(f"it holds {frames} images; save each in a file of its own")
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.partition(";")[0] in ("L", "I", "F") and not image.has_transparency_data:
            grey = np.asarray(image)
            return grey.astype(grey.dtype.newbyteorder("="))
        pixels = np.asarray(image.convert("RGBA"))
    if (pixels[..., 3] != 255).any():
        raise InputError("the image is partly transparent; put it on a background")
    colour = pixels[..., :3]
    return colour if (colour != colour[..., :1]).any() else colour[..., 0]


def _files(folder: Path, depth: int) -> list[Path]:
    """Follows links to folders, which `rglob` does not, and leaves out hidden files."""
    if depth == 0:
        raise InputError(f"the folders are nested too deeply at {folder}")
    files = []
    for entry in folder.iterdir():
        if not entry.name.startswith("."):
            files += _files(entry, depth - 1) if entry.is_dir() else [entry]
    return files


def _in_order(file: Path) -> tuple[object, ...]:
    pieces = [re.split(r"(\d+)", part) for part in file.parts]
    return [[int(piece) if n % 2 else piece for n, piece in enumerate(p)] for p in pieces], file


def _describe(image: Array) -> str:
    return f"{image.shape[1]}x{image.shape[0]} with {8 * image.itemsize} bits"
