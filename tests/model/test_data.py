import gzip
import struct
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from bench.designs import random_network
from xnorforge.base.errors import InputError
from xnorforge.model.data import Samples, read_samples
from xnorforge.model.data.fitting import fit_samples
from xnorforge.model.data.grading import confusion_text

CLEAN = "a,b,c,kind\n1.5,-2,0.25,cat\n4,5.125,6,big dog\n7,8,9,cat\n"
BODY = CLEAN.partition("\n")[2]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
PIXELS = np.random.default_rng(0).integers(0, 256, (3, 4, 5), np.uint8)


def idx(array, code=8):
    return struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape) + array.tobytes()


def read_text(folder, text, **options):
    (folder / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_samples(folder / "t.csv", **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        BODY,
        GERMAN,
        "\ufeff" + BODY,
        "sep=;\n" + GERMAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", ").replace("\n", ",\n"),
        '"' + GERMAN.replace(";", '","').replace("\n", '"\n"')[:-1],
        "Pets of 2024,,,\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
        "A title; with marks\n" + BODY,
        "# " + CLEAN,
        "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
        gzip.compress(CLEAN.encode()),
    ],
)
def test_a_table_as_people_save_it(text, tmp_path):
    samples = read_text(tmp_path, text, label_column="last")
    assert samples.data.tolist() == [[1.5, -2, 0.25], [4, 5.125, 6], [7, 8, 9]]
    assert samples.labels.tolist() == ["cat", "big dog", "cat"]


@pytest.mark.parametrize(
    "text, reason",
    [
        (CLEAN.replace("5.125", "NaN"), "row 3, column 2: 'NaN'"),
        (CLEAN.replace("5.125", ""), "row 3, column 2: the cell is empty"),
        (CLEAN.replace("5.125", "5_1"), "row 3, column 2: '5_1'"),
        (BODY.replace("1.5", "oops"), "row 1, column 1: 'oops'"),
        (BODY.replace("1.5,", ""), "row 1, column 4 is missing"),
        (CLEAN.replace("1.5,-2,0.25,cat", "?,?,?,?"), "row 2, column 1"),
        (CLEAN.replace("7,", "7,7,"), "row 4, column 5 is one too many"),
        (GERMAN.replace("1,5", "1.5"), "disagree"),
        ("1,234;2;a\n3;4;b\n", "'1,234' in row 1 may be a decimal or thousands"),
        ("1.234;2;a\n3;4;b\n", "'1.234' in row 1 may be a decimal or thousands"),
        ("0,1,2,3\n5,5,5,5\n", "--header or --no-header"),
        ("a,b\n", "no rows of numbers"),
        (b"\x7fELF" + bytes(60), "this is not npy"),
        ("", "empty"),
    ],
)
def test_a_faulty_table_names_the_place(text, reason, tmp_path):
    with pytest.raises(InputError, match=reason):
        read_text(tmp_path, text, label_column="last")


@pytest.mark.parametrize("cell, value", [("3", 3), ("3e-1", 0.3), ("3000000000", 3e9)])
def test_a_table_of_integers_may_hold_other_numbers(cell, value, tmp_path):
    assert read_text(tmp_path, f"1,2\n{cell},4\n").data.tolist() == [[1, 2], [value, 4]]


def test_a_header_of_numbers(tmp_path):
    for header, rows in ((True, 1), (False, 2)):
        assert len(read_text(tmp_path, "0,1,2,3\n5,5,5,5\n", header=header).data) == rows
    assert read_text(tmp_path, "y,0,1,2,3\n7,5,5,5,5\n", label_column="y").labels.tolist() == [7]


@pytest.mark.parametrize("column", ["b", "B", 1, "-2"])
def test_the_label_column_by_name_or_index(column, tmp_path):
    samples = read_text(tmp_path, "a,b,c\n1,2.0,3\n", label_column=column)
    assert (samples.data.tolist(), samples.labels.tolist()) == ([[1, 3]], [2])


@pytest.mark.parametrize(
    "text", ["3\n1\n2\n", "digit\n3\n\n1\n2", "3,1,2\n", idx(np.uint8([3, 1, 2]))]
)
def test_files_of_labels(text, tmp_path):
    np.save(tmp_path / "x.npy", PIXELS)
    (tmp_path / "y").write_bytes(text if isinstance(text, bytes) else text.encode())
    assert read_samples(tmp_path / "x.npy", tmp_path / "y").labels.tolist() == [3, 1, 2]
    np.save(tmp_path / "x.npy", PIXELS[:2])
    with pytest.raises(InputError, match="labels for 2 samples"):
        read_samples(tmp_path / "x.npy", tmp_path / "y")


def test_arrays_in_every_container(tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray(PIXELS))
    np.savez(tmp_path / "b.npz", np.arange(3), PIXELS)
    np.savez_compressed(tmp_path / "c.npz", x_train=PIXELS + 1, x_test=PIXELS)
    (tmp_path / "d").write_bytes(idx(PIXELS.astype(">f4"), 0x0D))
    (tmp_path / "e.gz").write_bytes(gzip.compress(idx(PIXELS)))
    for name in ("a.npy", "b.npz", "c.npz:x_test", "d", "e.gz"):
        np.testing.assert_array_equal(read_samples(tmp_path / name).data, PIXELS)
    assert read_samples(tmp_path / "b.npz").labels.tolist() == [0, 1, 2]
    with pytest.raises(InputError, match=r"x_train.*pick one"):
        read_samples(tmp_path / "c.npz")
    np.save(tmp_path / "a.npy", [[0, 1], [np.nan, 2]])
    with pytest.raises(InputError, match="row 2, column 1"):
        read_samples(tmp_path / "a.npy")


def test_a_folder_of_images_by_class(tmp_path):
    for name, pixels, mode in zip(("7/b", "7/c", "3/a"), PIXELS, ("L", "RGB", "RGBA"), strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(pixels).convert(mode).save(tmp_path / f"{name}.png")
    (tmp_path / "7" / "._b.png").write_text("metadata")
    samples = read_samples(tmp_path)
    np.testing.assert_array_equal(samples.data, PIXELS[[2, 0, 1]])
    assert samples.labels.tolist() == [3, 7, 7]
    Image.new("L", (8, 8), 90).save(tmp_path / "7" / "d.JPG")
    assert read_samples(tmp_path / "7" / "d.JPG").data.tolist() == [[[90] * 8] * 8]
    with pytest.raises(InputError, match=r"d\.JPG is 8x8"):
        read_samples(tmp_path)


def test_colours_follow_the_models_layout(tmp_path):
    Image.fromarray(np.dstack(PIXELS)).save(tmp_path / "a.png")
    samples, network = read_samples(tmp_path / "a.png"), random_network([60, 2])
    for shape, expected in (((3, 4, 5), PIXELS), ((4, 5, 3), np.dstack(PIXELS))):
        fitted = fit_samples(samples, replace(network, input_shape=shape))
        np.testing.assert_array_equal(fitted.data[0], expected)
    with pytest.raises(InputError, match="order of the colours"):
        fit_samples(samples, replace(network, input_shape=(60,)))
    with pytest.raises(InputError, match="axes"):
        fit_samples(Samples(samples.data), replace(network, input_shape=(3, 4, 5)))


@pytest.mark.parametrize(
    "names, labels, expected",
    [
        ((), [2, 0], [2, 0]),
        ((), [[0, 0, 1], [1, 0, 0]], [2, 0]),
        (("x", "y", "z"), ["z", "x"], [2, 0]),
        (("x", "y", "z"), ["Z", "x."], [2, 0]),
        (("x", "X", "z"), ["X", "x"], [1, 0]),
        (("x", "y", "z"), [2, 0], [2, 0]),
        (("1", "2", "3"), [2, 1], [1, 0]),
        ((), [1, 3], "sample 2 has the label 3"),
        ((), ["z", "x"], "--class-names"),
        (("x", "y", "z"), ["z", "w"], "sample 2 has the label 'w'"),
    ],
)
def test_labels_become_classes(names, labels, expected):
    network = random_network([4, 3])
    network = replace(network, head=replace(network.head, names=names))
    samples = Samples(np.zeros((2, 4)), np.array(labels))
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            fit_samples(samples, network)
    else:
        assert fit_samples(samples, network).labels.tolist() == expected


def test_many_classes_show_only_their_commonest_mistakes():
    matrix = 100 * np.eye(30, dtype=int)
    matrix[4, 9], matrix[25, 1] = 2, 7
    rows = [line.split() for line in confusion_text(matrix, ()).splitlines()[1:]]
    assert rows == [["25", "1", "7"], ["4", "9", "2"]]
