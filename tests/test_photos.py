import io
import struct
import subprocess
import sys
import threading
import zlib

import numpy as np
import pytest
import torch
from PIL import Image, ImageCms, PngImagePlugin

from qru import QRUError
from qru.inputs import photos
from qru.inputs.photos import WORKING_PIXELS, photo_key, read_photo
from qru.inputs.samples import SAMPLES
from qru.support.limits import MAX_FILE_BYTES

CLEAN = Image.open(SAMPLES["cat"].path).convert("RGB").resize((150, 100))
CLEAN.info = {}
T = Image.Transpose
STORED_AS = {
    2: T.FLIP_LEFT_RIGHT, 3: T.ROTATE_180, 4: T.FLIP_TOP_BOTTOM, 5: T.TRANSPOSE, 6: T.ROTATE_90,
    7: T.TRANSVERSE, 8: T.ROTATE_270,
}  # fmt: skip


def difference(path, expected=CLEAN):
    photo = read_photo(path)
    assert (photo.image.mode, photo.size) == ("RGB", expected.size)
    return np.abs(np.asarray(photo.image, float) - np.asarray(expected.convert("RGB"))).mean()


def save_turned(image, path, orientation, **options):
    exif = Image.Exif()
    exif[274] = orientation
    stored = image.transpose(STORED_AS[orientation]) if orientation > 1 else image
    stored.save(path, exif=exif.tobytes(), **options)
    return path


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "jpg", "tiff", "webp", "heic", "avif"])
def test_orientations(tmp_path, orientation, suffix):
    options = {} if suffix == "tiff" else {"quality": 95}
    path = save_turned(CLEAN, tmp_path / f"a.{suffix}", orientation, **options)
    assert difference(path) <= (0 if suffix in ("png", "tiff") else 4)


def test_a_turned_pil_image_is_read_upright_and_cached_apart(tmp_path):
    turned = Image.open(save_turned(CLEAN, tmp_path / "a.png", 3))
    assert difference(turned) == 0
    assert photo_key(turned) != photo_key(CLEAN.transpose(T.ROTATE_180))


@pytest.mark.parametrize(
    ("mode", "name"), [("CMYK", "a.tif"), ("L", "a.png"), ("P", "a.png"), ("1", "a.bmp")]
)
def test_modes(tmp_path, mode, name):
    CLEAN.convert(mode).save(tmp_path / name)
    assert difference(tmp_path / name, CLEAN.convert(mode)) == 0


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_sixteen_bits(tmp_path, name):
    grey = CLEAN.convert("L")
    Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save(tmp_path / name)
    assert difference(tmp_path / name, grey) == 0


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_is_white(tmp_path, mode):
    image = Image.new("RGBA", (8, 4), (0, 0, 0, 0))
    image.paste((90, 90, 90, 255), (0, 0, 4, 4))
    (image.quantize() if mode == "P" else image.convert(mode)).save(tmp_path / "a.png")
    assert np.asarray(read_photo(tmp_path / "a.png").image)[0, [0, 7], 0].tolist() == [90, 255]


def test_an_embedded_profile_is_applied(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"TEMP").replace(b"bXYZ", b"rXYZ").replace(b"TEMP", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    Image.merge("RGB", CLEAN.split()[::-1]).save(tmp_path / "a.png", icc_profile=swapped)
    assert difference(tmp_path / "a.png") < 1


def test_first_frame_and_misleading_names(tmp_path):
    path = tmp_path / "café 猫.JPG"
    CLEAN.save(path, "PNG", save_all=True, append_images=[Image.new("RGB", CLEAN.size)])
    assert difference(path) == 0


@pytest.mark.parametrize("convert", [np.asarray, lambda image: np.asarray(image) / 255])
def test_arrays(convert):
    assert difference(convert(CLEAN)) == 0


@pytest.mark.parametrize("size", [(1, 1), (2, 900), (12000, 300)])
def test_odd_shapes_get_masks_of_their_own_size(model, size):
    result = model.ask(CLEAN.resize(size), "What is this?")
    assert [mask.shape for mask in result.masks] == [size[::-1]] * 2
    assert result.boxes[0].tolist() == [0, 0, *size]


def test_a_turned_48_megapixel_jpeg(model, tmp_path):
    path = save_turned(CLEAN.resize((8400, 5600), Image.Resampling.BILINEAR), tmp_path / "a.jpg", 6)
    result = model.ask(path, "What animal is this?")
    assert (result.answer, result.boxes[0].tolist()) == ("cat", [0, 0, 8400, 5600])
    assert np.prod(result.scene.photo.image.size) < 1.01 * WORKING_PIXELS


def claims_to_be(side):
    buffer = io.BytesIO()
    Image.new("L", (1, 1)).save(buffer, "PNG")
    png = buffer.getvalue()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a photo"),
        (b"%!PS-Adobe-3.0 EPSF-3.0", "not a photo"),
        (SAMPLES["flower"].path.read_bytes()[:30_000], "truncated"),
        (SAMPLES["cat"].path.read_bytes()[:30_000], "truncated"),
        (claims_to_be(10_000), "megapixels"),
        (claims_to_be(100_000), "megapixels"),
    ],
    ids=range(6),
)
def test_bad_files_name_the_cause(tmp_path, content, cause):
    (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(QRUError, match=cause):
        read_photo(tmp_path / "a.jpg")


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.jpg").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(QRUError, match="larger than 100 MB"):
        photo_key(tmp_path / "a.jpg")


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def exif_with(*entries):
    """Each entry is a tag, a type, a count and four bytes."""
    table = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + table + bytes(4)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(
    ("exif", "turn"),
    [
        (exif_with((274, 3, 1, b"\6"), (282, 2, 3, b"72")), T.ROTATE_90),
        (exif_with((274, 2, 3, b"up")), None),
        (exif_with((274, 3, 1, b"\x09")), None),
        (b"Exif\0\0II*\0", None),
        (b"Exif\0\0not a table at all", None),
    ],
    ids=range(5),
)
def test_only_the_orientation_of_odd_exif_matters(tmp_path, kind, exif, turn):
    stored = CLEAN.transpose(turn) if turn else CLEAN
    (tmp_path / "a").write_bytes(saved(stored, kind, exif=exif, quality=95))
    assert difference(tmp_path / "a") < 4
    assert difference(Image.open(tmp_path / "a")) < 4


@pytest.mark.parametrize("mode", ["L", "RGBA", "CMYK", "P"])
def test_turned_tiffs_of_every_mode(tmp_path, mode):
    path = save_turned(CLEAN.convert(mode), tmp_path / "a.tif", 6)
    assert difference(path, CLEAN.convert(mode)) == 0
    assert difference(Image.open(path), CLEAN.convert(mode)) == 0


@pytest.mark.parametrize("kind", [np.uint16, np.int32])
@pytest.mark.parametrize("white", [255, 4095, 65535])
def test_integers_of_any_usual_range(tmp_path, monkeypatch, kind, white):
    monkeypatch.setattr("qru.inputs.pixels.STRIP_PIXELS", 1000)
    grey = CLEAN.convert("L")
    Image.fromarray((np.asarray(grey) * (white / 255)).round().astype(kind)).save(
        tmp_path / "a.tif"
    )
    assert difference(tmp_path / "a.tif", grey) == 0


@pytest.mark.parametrize("values", [(-5, 9), (0, 70_000)])
def test_another_range_is_named(values):
    with pytest.raises(QRUError, match=f"from {values[0]} to {values[1]}"):
        read_photo(saved(Image.fromarray(np.array([values], np.int32)), "TIFF"))


def test_whole_pixels_are_read_whatever_lies_beside_them():
    notes = PngImagePlugin.PngInfo()
    notes.add_text("workflow", "x" * 3_000_000, zip=True)
    assert difference(saved(CLEAN, "PNG", pnginfo=notes)) == 0
    assert difference(saved(CLEAN, "PNG", dpi=(72, 72)).replace(b"pHYs\0", b"pHYs\1")) == 0
    for progressive in (False, True):
        jpeg = saved(CLEAN, "JPEG", progressive=progressive)
        assert difference(jpeg[:-2], read_photo(jpeg).image) == 0


def test_bytes_open_files_and_tensors(tmp_path):
    CLEAN.save(path := tmp_path / "a.png")
    tensor = torch.from_numpy(np.array(CLEAN))
    with path.open("rb") as file:
        assert photo_key(file) == photo_key(path.read_bytes()) == photo_key(path)
        first = (tensor.permute(2, 0, 1) / 255).requires_grad_()
        assert [difference(s) for s in (file, path.read_bytes(), tensor, first)] == [0] * 4
    for wrong in (file, io.StringIO("a"), None, [1], first[None], np.array([["a"]]), "a\0" * 999):
        for read in (photo_key, read_photo):
            with pytest.raises(QRUError):
                read(wrong)


def test_no_message_reveals_a_folder(tmp_path):
    (tmp_path / "bad.jpg").write_text("bad")
    for name in ("bad.jpg", "lost.jpg"):
        with pytest.raises(QRUError, match=name) as caught:
            read_photo(tmp_path / name)
        assert tmp_path.name not in str(caught.value)


def test_lack_of_memory_is_not_called_damage(monkeypatch):
    monkeypatch.setattr(photos, "to_srgb", lambda _: np.empty(2**58))
    with pytest.raises(QRUError, match="not enough memory"):
        read_photo(saved(CLEAN, "WEBP"))


def test_large_photos_take_turns_and_small_ones_do_not_wait(monkeypatch):
    monkeypatch.setattr(photos, "LARGE_PIXELS", 1000)
    large, small = (
        threading.Thread(target=read_photo, args=[saved(image, "WEBP")])
        for image in (CLEAN, CLEAN.resize((9, 9)))
    )
    with photos._LARGE_PHOTO:
        large.start()
        small.start()
        small.join(60)
        large.join(0.3)
        assert large.is_alive() and not small.is_alive()
    large.join()


@pytest.mark.skipif(sys.platform != "linux", reason="it is glibc that keeps each thread's memory")
def test_threads_hand_back_the_memory_of_large_photos(tmp_path):
    Image.new("RGB", (5000, 4000)).save(tmp_path / "large.png", compress_level=1)
    code = f"""
import threading, psutil
from qru.inputs.photos import read_photo
held, barrier = [], threading.Barrier(4, lambda: print(psutil.Process().memory_info().rss - before))
def visit():
    held.extend(read_photo({str(tmp_path / "large.png")!r}) for _ in range(2))
    barrier.wait()
bytes(30 * 2**20)  # once so much has been freed, glibc keeps all smaller blocks
before = psutil.Process().memory_info().rss
for _ in range(4):
    threading.Thread(target=visit).start()
"""
    kept = int(subprocess.run([sys.executable, "-c", code], capture_output=True).stdout)
    assert kept < 4 * 5000 * 4000


def test_a_large_avif_that_pillow_cannot_decode_is_not_called_damaged(tmp_path, monkeypatch):
    def fail(_):
        raise RuntimeError("Failed to decode frame 0")

    Image.new("RGB", (60, 40)).save(tmp_path / "large.avif")
    monkeypatch.setattr("PIL.AvifImagePlugin.AvifImageFile.load", fail)
    with pytest.raises(QRUError, match="damaged"):
        read_photo(tmp_path / "large.avif")
    monkeypatch.setattr("qru.inputs.photos.SURE_AVIF_PIXELS", 2000)
    with pytest.raises(QRUError, match="smaller copy"):
        read_photo(tmp_path / "large.avif")
