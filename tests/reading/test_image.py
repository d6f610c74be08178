import numpy as np
import pytest
from PIL import Image

from rag.errors import ReadError
from rag.reading import image
from rag.reading.image import load_page, read_image

ALL = 10**8


def marked(mode="L", paper=255, ink=0):
    """Wide, with a mark in its top left corner."""
    picture = Image.new(mode, (80, 40), paper)
    picture.paste(Image.new(mode, (20, 20), ink))
    return picture


def noise():
    return Image.fromarray(np.random.default_rng(1).integers(0, 255, (90, 90), dtype=np.uint8))


def tones(path, *places):
    page = load_page(path, 1, ALL).convert("L")
    return [page.getpixel(place) for place in places]


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp", "gif", "bmp"])
def test_a_whole_image_waits_for_ocr_and_a_cut_one_is_refused(tmp_path, suffix):
    noise().save(path := tmp_path / f"a.{suffix}")
    reading = read_image(path)
    assert (reading.pages, reading.scans, reading.warnings) == (1, [1], [])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ReadError, match="cut short"):
        read_image(path)


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_tiff_has_pages_and_a_cut_loses_none_silently(tmp_path, compression):
    noise().save(
        path := tmp_path / "a.tif", save_all=True, append_images=[marked(), noise()], compression=compression
    )
    assert read_image(path).scans == [1, 2, 3]
    assert load_page(path, 2, ALL).size == (80, 40)
    whole = path.read_bytes()
    for share in (0.45, 0.55, 0.7, 0.9):
        path.write_bytes(whole[: int(len(whole) * share)])
        with pytest.raises(ReadError, match="cut short"):
            read_image(path)


def test_an_animation_says_what_is_left_out(tmp_path):
    marked().save(path := tmp_path / "a.gif", save_all=True, append_images=[marked(ink=90)])
    reading = read_image(path)
    assert reading.scans == [1] and "first frame" in reading.warnings[0]


@pytest.mark.parametrize("side", [11_000, 14_000])
def test_too_many_pixels_are_refused(tmp_path, side):
    Image.new("1", (side, side)).save(path := tmp_path / "a.tif", compression="group4")
    with pytest.raises(ReadError, match="120 million pixels"):
        read_image(path)


def test_too_many_pages_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(image, "MAX_PAGES", 1)
    marked().save(path := tmp_path / "a.tif", save_all=True, append_images=[marked()])
    with pytest.raises(ReadError, match="2 pages"):
        read_image(path)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_exif_rotation_is_applied_once(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    marked("RGB", "white", "black").save(path := tmp_path / f"a.{suffix}", exif=exif)
    assert load_page(path, 1, ALL).size == (40, 80)
    ink, paper = tones(path, (35, 5), (5, 5))
    assert ink < 30 and paper > 225


def test_a_fax_gets_square_pixels(tmp_path):
    marked("1").save(path := tmp_path / "a.tif", dpi=(200, 100), compression="group4")
    assert load_page(path, 1, ALL).size == (80, 80)


@pytest.mark.parametrize(("ink", "expected"), [(0, [0, 255]), (255, [255, 0])])
def test_writing_on_a_transparent_ground_stays_visible(tmp_path, ink, expected):
    marked("LA", (ink, 0), (ink, 255)).save(path := tmp_path / "a.png")
    assert tones(path, (5, 5), (70, 30)) == expected


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_sixteen_bit_tones_are_not_clipped(tmp_path, suffix):
    marked("I;16", 60_000, 6_000).save(path := tmp_path / f"a.{suffix}")
    assert tones(path, (5, 5), (70, 30)) == pytest.approx([25, 255], abs=1)
