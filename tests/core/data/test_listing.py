import pytest
from PIL import Image
from support import write

from lcl_core.data.listing import find_photos
from lcl_core.data.lookup import index_paths


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM", "JPEG2000"])
def test_a_picture_is_listed_whatever_its_name(kind, tmp_path):
    names = ["a.dat", "b.jpg_original", "right"]
    for name in names:
        Image.new("RGB", (8, 8)).save(tmp_path / name, kind)
    assert [path.name for path in find_photos(tmp_path)] == names


def test_what_is_named_like_a_photograph_is_listed_and_sidecars_are_not(tmp_path):
    named = ["1_left.j2k", "2_left.jpg.part", "3_left.PNG.crdownload", "4_left"]
    for name in [*named, "1.jpg.json", "1.dcm.meta", "README", "notes.tmp", "bmi.dat"]:
        write(tmp_path / name, "BMI,P5 and other text")
    paths = find_photos(tmp_path)
    assert [path.name for path in paths] == named
    assert index_paths(paths).candidates("2_left.jpg") == [tmp_path / "2_left.jpg.part"]
