"""Tables and lists of labels as people save them."""

import io
import tracemalloc
import zipfile

import numpy as np
import pytest

from tests.model.test_data import read_text
from xnorforge.base.errors import InputError
from xnorforge.model.data import read_samples

HEADER, NAMES = "heat °C,make,load,state\n", ["heat °C", "make", "load"]
BODY = "1.5,abb,2,usé\n2.5,weg,4,ok\n3.5,abb,6,ok\n4.5,weg,8,usé\n"
TEXT = HEADER + BODY
SCHEMAS = "http://schemas.openxmlformats.org"


def workbook(**sheets):
    """The least that an xlsx file holds."""

    def cell(text):
        if text.replace(".", "").isdecimal():
            return f"<c><v>{text}</v></c>"
        return f'<c t="inlineStr"><is><t>{text}</t></is></c>' if text else "<c/>"

    file, links = io.BytesIO(), f"{SCHEMAS}/officeDocument/2006/relationships"
    relation = '<Relationship Id="{0}" Type="{1}/{2}" Target="{3}"/>'.format
    with zipfile.ZipFile(file, "w") as archive:
        listed = "".join(f'<sheet name="{n}" sheetId="1" r:id="{n}"/>' for n in sheets)
        book = f'<workbook xmlns:r="{links}"><sheets>{listed}</sheets></workbook>'
        archive.writestr("xl/workbook.xml", book)
        parts = {
            "_rels/.rels": relation("book", links, "officeDocument", "xl/workbook.xml"),
            "xl/_rels/workbook.xml.rels": "".join(
                relation(n, links, "worksheet", f"worksheets/{n}.xml") for n in sheets
            ),
        }
        for name, relations in parts.items():
            archive.writestr(name, f"<Relationships>{relations}</Relationships>")
        for name, text in sheets.items():
            rows = ("".join(map(cell, line.split(","))) for line in text.splitlines())
            data = "".join(f"<row>{row}</row>" for row in rows)
            sheet = f"<worksheet><sheetData>{data}</sheetData></worksheet>"
            archive.writestr(f"xl/worksheets/{name}.xml", sheet)
    return file.getvalue()


def numbered(text, first, space=","):
    lines = text.replace(",", space).splitlines()
    return "\n".join([first + lines[0], *(f'"{n}"{space}{s}' for n, s in enumerate(lines[1:], 1))])


@pytest.mark.parametrize(
    "text",
    [
        TEXT.encode("cp1252"),
        TEXT.replace(",", "\t").encode("utf-16"),
        TEXT.replace(",", ";").replace(".", ","),
        TEXT.replace(",", ", "),
        numbered(TEXT, ","),
        numbered(TEXT, "", "\t"),
        "Exported,2024\nRows,4\n\n" + TEXT,
        "Readings,,Duty,\n" + TEXT,
        HEADER + "°C,-,kW,-\n" + BODY,
        workbook(motors=TEXT),
        workbook(notes="Read on 3 May", motors="\n," + TEXT.replace("\n", "\n,"), old="1,2\n3,4"),
    ],
)
def test_names_text_and_labels_survive(text, tmp_path):
    samples = read_text(tmp_path, text, label_column="state")
    assert [column.name for column in samples.data.columns] == NAMES
    assert samples.data.columns[1].categories == ("abb", "weg")
    assert samples.data.tolist() == [[1.5, 0, 2], [2.5, 1, 4], [3.5, 0, 6], [4.5, 1, 8]]
    assert samples.labels.tolist() == ["usé", "ok", "ok", "usé"]


def test_a_sheet_by_name(tmp_path):
    (tmp_path / "t.xlsx").write_bytes(workbook(motors=TEXT, old="7,2\n3,4"))
    assert read_samples(f"{tmp_path}/t.xlsx:old").data.tolist() == [[7, 2], [3, 4]]
    with pytest.raises(InputError, match="sheets 'motors', 'old'"):
        read_samples(f"{tmp_path}/t.xlsx:new")


def test_dropped_columns_may_hold_anything(tmp_path):
    text = TEXT.replace("2.5", "").replace("3.5", "?")
    with pytest.raises(InputError, match=r"row 3, column 1.*--drop-column 'heat °C'"):
        read_text(tmp_path, text, label_column="last")
    samples = read_text(tmp_path, text, label_column="last", drop_column=["first", "Make"])
    assert samples.data.tolist() == [[2], [4], [6], [8]]
    for drop, reason in (("size", "no column 'size' for --drop-column"), (-1, "the labels")):
        with pytest.raises(InputError, match=reason):
            read_text(tmp_path, TEXT, label_column="last", drop_column=drop)


@pytest.mark.parametrize("header", ["colour,size,kind\n", ""])
def test_a_table_of_words_alone(header, tmp_path):
    samples = read_text(tmp_path, header + "red,big,a\nred,small,b\nblue,big,a\n", label_column=2)
    assert samples.labels.tolist() == ["a", "b", "a"]


@pytest.mark.parametrize(
    "first, others, outcome",
    [
        ("0,1,2,state", "1.5,2.5,3.5,ok", 12),
        ("0,1,y", "5,7,3", 12),
        (",0", "0,1.5", 12),
        ("0,1,1", "1,0,1", 13),
        ("5,2,ok", "1.5,2.5,ok", 13),
        ("x,note,y", "1.5,a;b,ok", 12),
        ("0,1,2", "1.5,2.5,3.5", "--header or --no-header"),
        ("0,1,2", "1,1,0", "--header or --no-header"),
        ("0,1", "7,9", "--header or --no-header"),
        ("2023,2024,kind", "1.5,2.5,ok", "--header or --no-header"),
        ("NA,NA,ok", "1.5,2.5,ok", "row 1, column 1"),
        ("x,y,kind\n,,bad", "1.5,2.5,ok", "row 2, column 1"),
        ("x,y,kind\nhigh,low,ok", "1.5,2.5,ok", "row 2, column 1"),
    ],
)
def test_a_header_is_never_a_sample_nor_a_sample_a_header(first, others, outcome, tmp_path):
    text = first + f"\n{others}" * 12
    if isinstance(outcome, str):
        with pytest.raises(InputError, match=outcome):
            read_text(tmp_path, text)
    else:
        table = read_text(tmp_path, text).data
        assert table.shape == (outcome, others.count(",") + (first[0] != ","))


@pytest.mark.parametrize(
    "label, others, reason",
    [
        *((word, "ok", "row 4: the label is missing") for word in ("NA", "", "?", "#N/A", "nan")),
        ("NA", "7.5", "row 4: the label is missing"),
        ("none", "7.5", "row 4: the label 'none' is not a number"),
        ("oops", "7", "row 4: the label 'oops' is not a number"),
        ("inf", "7", "row 4: the label is inf"),
        ('"64,459"', "7", "'64,459' in row 4 may be a decimal or thousands"),
        ('"64,459"', "7.5", "disagree"),
    ],
)
def test_a_faulty_label_is_named_by_its_row(label, others, reason, tmp_path):
    rows = ["x,y", "", f"1,{others}", f"2,{label}", *[f"3,{others}"] * 5]
    with pytest.raises(InputError, match=reason):
        read_text(tmp_path, "\n".join(rows), label_column="y")


def test_one_long_label_does_not_pad_the_others(tmp_path):
    text = "x,y\n1,idle " + "x" * 5000 + "\n" + "2,idle\n" * 5000
    read_text(tmp_path, TEXT)  # imports are not counted
    tracemalloc.start()
    labels = read_text(tmp_path, text, label_column="y").labels
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(labels[0]), labels[1]) == (5005, "idle")
    assert peak < 100 * len(text)


@pytest.mark.parametrize(
    "text, expected",
    [
        (",label\n0,7\n1,2\n2,1\n", [7, 2, 1]),
        (",0\n5,7\n3,2\n4,1\n", [7, 2, 1]),
        ("ImageId,Label\n1,7\n2,2\n3,1\n", [7, 2, 1]),
        ("x,y\n1,7\n2,2\n3,1\n", [[1, 7], [2, 2], [3, 1]]),
        ("id,label\n2,7\n1,2\n3,1\n", "out of order"),
        ("kind\ncat\nNA\ndog\n", "row 3: the label is missing"),
        ("cat,old\ncat,new\ndog,old\n", "2 columns of labels"),
    ],
)
def test_labels_beside_row_numbers(text, expected, tmp_path):
    np.save(tmp_path / "x.npy", np.eye(3))
    (tmp_path / "y.csv").write_text(text)
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read_samples(tmp_path / "x.npy", tmp_path / "y.csv")
    else:
        assert read_samples(tmp_path / "x.npy", tmp_path / "y.csv").labels.tolist() == expected
