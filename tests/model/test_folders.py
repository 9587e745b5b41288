"""Folders and lists of images."""

import numpy as np
import pytest
from PIL import Image

from xnorforge.base.errors import InputError
from xnorforge.model.data import read_samples


def save(folder, *names):
    """Each image is filled with its place among the names."""
    for value, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (5, 4), value).save(folder / name, lossless=True)
    return folder


def test_every_format_is_read_with_numbers_in_order(tmp_path):
    names = ("a1.png", "a2.BMP", "a9.tif", "a10.gif", "a11.webp", "a100.pgm")
    samples = read_samples(save(tmp_path, *names))
    assert (samples.files, samples.data[:, 0, 0].tolist()) == (names, list(range(6)))
    for value, name in enumerate(names):
        assert read_samples(tmp_path / name).data.tolist() == [[[value] * 5] * 4]


@pytest.mark.parametrize("dtype", ["<u2", ">u2", "f4"])
def test_a_deep_tiff_keeps_its_values(dtype, tmp_path):
    pixels = np.array([[0, 300], [40000, 7]], dtype)
    Image.fromarray(pixels).save(tmp_path / "a.tiff")
    np.testing.assert_array_equal(read_samples(tmp_path).data[0], pixels)


def test_no_image_is_passed_over(tmp_path):
    (save(tmp_path, "a.png") / "b.heic").write_bytes(b"a format that is not read")
    with pytest.raises(InputError, match=r"b\.heic"):
        read_samples(tmp_path)
    page = Image.new("L", (5, 4))
    page.save(tmp_path / "c.tif", save_all=True, append_images=[page])
    with pytest.raises(InputError, match="holds 2 images"):
        read_samples(tmp_path / "c.tif")


def test_a_table_that_starts_like_a_bitmap_is_a_table(tmp_path):
    (tmp_path / "t.csv").write_text("BMI,age\n21.5,40\n")
    assert read_samples(tmp_path / "t.csv").data.tolist() == [[21.5, 40]]


@pytest.mark.parametrize(
    "text, outcome",
    [
        ("file,label\n10.png,dog\n1.png,cat\n7.png,owl\n2.png,big cat\n", None),
        ("dog;pets\\10.png\ncat;pets\\1.png\nbig cat;pets\\2.png\n", None),
        ("id,label\n10,dog\n2,big cat\n1,cat\n", None),
        ("cat\nbig cat\ndog\n", None),
        ("1.png cat\n10.png dog\n", "no row for 2.png"),
        ("1.png,cat\n2.png,cat\n10.png,dog\n1.png,dog\n", "rows 1 and 4 both name 1.png"),
        ("1.png,cat,a\n2.png,cat,a\n10.png,dog,b\n", "--label-column"),
    ],
)
def test_a_list_of_files_and_labels(text, outcome, tmp_path):
    folder = save(tmp_path / "pets", "1.png", "2.png", "10.png")
    (tmp_path / "y.csv").write_text(text)
    if outcome:
        with pytest.raises(InputError, match=outcome):
            read_samples(folder, tmp_path / "y.csv")
    else:
        assert read_samples(folder, tmp_path / "y.csv").labels.tolist() == ["cat", "big cat", "dog"]


def test_a_list_picks_its_column_and_may_be_the_data(tmp_path):
    folder, listing = save(tmp_path / "pets", "a/1.png", "b/1.png"), tmp_path / "y.csv"
    listing.write_text("path,age,kind\npets/b/1.png,3,dog\npets/a/1.png,5,cat\n")
    assert read_samples(folder, listing, "kind").labels.tolist() == ["cat", "dog"]
    samples = read_samples(listing, label_column="kind", drop_column="age")
    assert (samples.data[:, 0, 0].tolist(), samples.labels.tolist()) == ([1, 0], ["dog", "cat"])


@pytest.mark.parametrize(
    "names",
    [
        ("train/cat/1.png", "test/dog/1.png"),
        ("seg_train/1.png", "Validation/1.png"),
        ("fold1/cat/1.png", "fold2/cat/1.png"),
        ("pets/cat/1.png", "pets/dog/1.png"),
    ],
)
def test_the_parts_of_a_data_set_are_not_classes(names, tmp_path):
    with pytest.raises(InputError, match=f"--data {tmp_path / names[0].split('/')[0]}"):
        read_samples(save(tmp_path, *names))


def test_trains_may_be_a_class(tmp_path):
    samples = read_samples(save(tmp_path, "bus/red/1.png", "train/steam/1.png"))
    assert samples.labels.tolist() == ["bus", "train"]
