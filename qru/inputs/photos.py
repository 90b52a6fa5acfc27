"""Reads a photo however it was saved, as upright 8-bit sRGB at a size fit for display."""

import hashlib
import io
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Protocol

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from qru.inputs.pixels import from_array, to_srgb
from qru.inputs.repairs import repaired
from qru.support.errors import QRUError, is_out_of_memory
from qru.support.limits import MAX_FILE_BYTES, MAX_PIXELS


class Array(Protocol):
    """A NumPy array or a torch tensor."""

    def __array__(self) -> np.ndarray: ...


PhotoSource = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | Array

WORKING_PIXELS = 640 * 640
# Naming the formats keeps out those that Pillow hands to another program, such as EPS.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "TIFF", "BMP", "PPM")
_TOO_MANY_PIXELS = f"The photo has more than {MAX_PIXELS // 10**6} megapixels. Use a smaller copy."
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT, 3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM, 5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270, 7: Image.Transpose.TRANSVERSE, 8: Image.Transpose.ROTATE_90,
}  # fmt: skip
# Decoding takes up to this many bytes a pixel, so large photos take turns. Small ones never wait.
DECODING_BYTES = 12
LARGE_PIXELS, LARGE_FILE_BYTES = 4_000_000, 8 * 1024**2
SURE_AVIF_PIXELS = 35_000_000  # Pillow's decoder fails on some sound files that are larger
_LARGE_PHOTO = threading.RLock()

# glibc lets every thread keep freed blocks of Pillow's usual 16 MB. It hands large ones back.
Image.core.set_block_size(512 * 1024**2)
pillow_heif.register_heif_opener()
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # our limit is lower
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")  # odd EXIF is no concern of ours


@dataclass(frozen=True)
class Photo:
    image: Image.Image  # about WORKING_PIXELS at most
    size: tuple[int, int]  # width and height of the upright original


def photo_key(source: PhotoSource) -> str:
    """A digest of the content, computed without decoding the file."""
    if (image := _as_image(source)) is not None:
        meaning = (
            image.mode, image.size, image.getpalette(), _orientation(image),
            image.info.get("icc_profile"), image.info.get("transparency"),
        )  # fmt: skip
        digest = hashlib.sha256(repr(meaning).encode())
        digest.update(image.tobytes())
    else:
        with _opened(source) as (file, _, _):
            digest = hashlib.file_digest(file, "sha256")
    return digest.hexdigest()[:32]


def read_photo(source: PhotoSource) -> Photo:
    try:
        if (image := _as_image(source)) is not None:
            return _reduced(_turned(to_srgb(image), _orientation(image)))
        with _opened(source) as (file, name, length), _in_turn(length > LARGE_FILE_BYTES):
            return _read_file(file, name)
    except MemoryError:
        raise QRUError("There is not enough memory for this photo. Use a smaller copy.") from None


def square_pixels(image: Image.Image, side: int) -> np.ndarray:
    return np.array(image.resize((side, side), Image.Resampling.BICUBIC))


def crop(image: Image.Image, unit_box: np.ndarray) -> Image.Image:
    return image.crop(pixel_box(unit_box, image.size))


def pixel_box(unit_box: np.ndarray, size: tuple[int, int]) -> tuple[int, int, int, int]:
    """Whole-pixel corners that enclose at least one pixel."""
    x0, y0, x1, y1 = (round(float(value)) for value in unit_box * np.tile(size, 2))
    x0, y0 = min(x0, size[0] - 1), min(y0, size[1] - 1)
    return x0, y0, max(x1, x0 + 1), max(y1, y0 + 1)


@contextmanager
def _opened(source: Any) -> Iterator[tuple[Any, str, int]]:
    """A binary file at its start, a name for messages that reveals no folder, and its length."""
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if not os.path.isfile(path):
            raise QRUError(
                f"There is no photo at {Path('...', path.name) if path.anchor else path}."
            )
        try:
            with path.open("rb") as file:
                yield file, path.name, _checked_length(os.fstat(file.fileno()).st_size, path.name)
        except OSError as error:
            raise QRUError(f"{path.name} cannot be read ({error.strerror}).") from error
    else:
        content = _content(source)
        yield io.BytesIO(content), "The file", _checked_length(len(content), "The file")


def _content(source: Any) -> bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if not hasattr(source, "read"):
        raise QRUError(
            "A photo is a path, bytes, an open file, a PIL image, an array or a tensor, "
            f"not {type(source).__name__}."
        )
    try:
        # It is read twice: for its key, and for its pixels.
        place = source.tell()
        source.seek(0)
        content = source.read(MAX_FILE_BYTES + 1)
        source.seek(place)
    except (OSError, ValueError, AttributeError):
        content = None
    if not isinstance(content, bytes):
        raise QRUError("A photo's file must be open in 'rb' mode and able to seek. Pass its bytes.")
    return content


def _checked_length(length: int, name: str) -> int:
    if length > MAX_FILE_BYTES:
        raise QRUError(f"{name} is larger than {MAX_FILE_BYTES >> 20} MB. Use a smaller copy.")
    return length


def _checked_size(image: Image.Image) -> tuple[int, int]:
    if image.width * image.height > MAX_PIXELS:
        raise QRUError(_TOO_MANY_PIXELS)
    if not image.width * image.height:
        raise QRUError("The photo has no pixels.")
    return image.size


def _as_image(source: Any) -> Image.Image | None:
    """None for a file, or anything else that is not pixels yet."""
    if hasattr(source, "detach") and hasattr(source, "is_floating_point"):  # a tensor
        source = (source.float() if source.is_floating_point() else source).numpy(force=True)
    if isinstance(source, np.ndarray):
        source = from_array(source)
    if not isinstance(source, Image.Image):
        return None
    _checked_size(source)
    filename = getattr(source, "filename", "")
    try:
        vars(source)["filename"] = (
            ""  # given a name, Pillow maps the file and scrambles turned TIFFs
        )
        source.load()
    except (OSError, ValueError, AssertionError) as error:
        raise QRUError(f"The photo is closed, truncated or damaged ({error}).") from error
    finally:
        vars(source)["filename"] = filename
    return source


def _in_turn(is_large: bool) -> AbstractContextManager:
    return _LARGE_PHOTO if is_large else nullcontext()


def _read_file(file: IO[bytes], name: str) -> Photo:
    try:
        return _decode(file)
    except (QRUError, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise QRUError(_TOO_MANY_PIXELS) from None
    except Exception as error:  # each codec has errors of its own
        cause = "" if isinstance(error, UnidentifiedImageError) else str(error).strip()
        no_memory = is_out_of_memory(error)
    file.seek(0)
    with suppress(Exception):
        if content := repaired(file.read(), lambda copy: _decode(copy).image):
            return _decode(io.BytesIO(content))
    if no_memory or (cause and "truncated" not in cause and _memory_is_short()):
        raise MemoryError
    if cause:
        raise QRUError(f"{name} is truncated or damaged ({cause}).")
    raise QRUError(
        f"{name} is not a photo that QRU can read. "
        "Use JPEG, PNG, HEIC, AVIF, WebP, GIF, TIFF or BMP."
    )


def _memory_is_short() -> bool:
    """Codecs report a failed allocation as they would a damaged file."""
    try:
        np.empty(DECODING_BYTES * MAX_PIXELS, np.uint8)
    except MemoryError:
        return True
    return False


def _decode(file: IO[bytes]) -> Photo:
    image: Image.Image = Image.open(file, formats=FORMATS)
    size = _checked_size(image)
    with _in_turn(size[0] * size[1] > LARGE_PIXELS):
        is_drafted = image.format in ("JPEG", "MPO") and image.draft(None, _working_size(size))
        if image.format == "WEBP":  # Pillow then frees two canvases that only later frames need
            vars(image)["is_animated"] = False
        _load(image)
        orientation = _orientation(image)
        # Each step frees the copy before it.
        image = to_srgb(image)
        image = _turned(image, orientation)
        upright = size[::-1] if orientation >= 5 else size
        photo = _reduced(image, upright if is_drafted else None)
        del image
    return photo


def _load(image: Image.Image) -> None:
    try:
        image.load()
    except RuntimeError as error:
        if image.format == "AVIF" and image.width * image.height > SURE_AVIF_PIXELS:
            raise QRUError(
                f"This AVIF could not be decoded, as many above {SURE_AVIF_PIXELS // 10**6} "
                "megapixels cannot. Use a smaller copy, or a JPEG."
            ) from error
        raise


def _orientation(image: Image.Image) -> int:
    """1 if the EXIF cannot be read. Nothing else of it matters."""
    try:
        found = image.getexif().get(ExifTags.Base.Orientation)
        return next((known for known in _TURNS if known == found), 1)
    except Exception:
        return 1


def _turned(image: Image.Image, orientation: int) -> Image.Image:
    return image.transpose(_TURNS[orientation]) if orientation in _TURNS else image


def _working_size(size: tuple[int, int]) -> tuple[int, int]:
    scale = min(1, (WORKING_PIXELS / (size[0] * size[1])) ** 0.5, 4096 / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _reduced(image: Image.Image, original_size: tuple[int, int] | None = None) -> Photo:
    size = original_size or image.size
    working = image.resize(_working_size(size), Image.Resampling.BICUBIC, reducing_gap=2)
    working.info = {}  # what we show or export carries no location or camera data
    return Photo(working, size)
