import csv
import gzip

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streetbuild.errors import InputError
from streetbuild.io.tables import iter_table, numbers, read_table, write_csv

CLEAN = "building_id,lon,height_m\n007,4.8812,12.5\n008,-4.5,\n009,4.25,3\n"
SAVED = {
    "clean": CLEAN,
    "excel": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'building_id,lon,height_m\n007,"4,8812","12,5"\n008,"-4,5",\n009,"4,25",3\n',
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Survey of 2024,,\n,,\n" + CLEAN,
    "title with commas": "Survey, second, final\n\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "short rows": CLEAN.replace(",\n", "\n"),
    "headers": CLEAN.replace("building_id,lon,height_m", "Building ID,LONGITUDE,Height (m)"),
    "missing": CLEAN.replace(",\n", ",#N/A\n"),
    "units": CLEAN.replace("12.5", "12.5 m"),
    "full-width digits": CLEAN.replace("12.5", "\uff11\uff12\uff0e\uff15"),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "joined files": CLEAN.replace("009", "building_id,lon,height_m\n009"),
    "footer": CLEAN + "\n# exported on Monday\n",
}


def table_of(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    return read_table(tmp_path / "t.csv")


@pytest.mark.parametrize("form", SAVED)
def test_each_way_of_saving_gives_the_clean_result(tmp_path, form):
    table = table_of(tmp_path, SAVED[form])
    assert table["building_id"].tolist() == ["007", "008", "009"]
    assert numbers(table, "lon").tolist() == [4.8812, -4.5, 4.25]
    np.testing.assert_array_equal(numbers(table, "height_m"), [12.5, np.nan, 3])


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("1,234;4,5", 1.234),
        ("1,234;4.5", 1234),
        ("1.234;4,5", 1234),
        ("1.234;4.5", 1.234),
        ("1.234,5;0", 1234.5),
        ("$1,234,567;0", 1234567),
        ("1\u202f234,5;0", 1234.5),
        ("0,234;0", 0.234),
    ],
)
def test_the_rest_of_the_table_says_what_a_mark_means(tmp_path, rows, expected):
    assert numbers(table_of(tmp_path, f"a;b\n{rows}\n"), "a").tolist() == [expected]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a;b\n1;1\n1,234;1\n", r"row 3: a is '1,234', where the comma"),
        ("a,b\n1,1\n\ntall,1\n", "row 4: a is 'tall', which is not a number"),
        ("a,b\n3 ft,1\n", "not a number"),
        ("a,b\n\u0663,1\n", "not a number"),
        ("a,b\ninf,1\n", "not a finite number"),
        ("a,A\n1,2\n", "more than one column named a"),
        ("a,b\n1,2\n4,5,6\n", "row 3.*past the last header"),
        ("a,b\n" + "1,2\n" * 100 + "4,5,6\n", "line 102"),
        ('a,b\n"1,2\n', "cannot read"),
        ("\n \n", "is empty"),
        ("a," * 3000, "more than 2,000 columns"),
    ],
)
def test_an_unclear_table_is_refused_by_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        numbers(table_of(tmp_path, text), "a")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_refused_with_the_remedy(tmp_path, encoding):
    (tmp_path / "t.csv").write_bytes("a,b\ncafé,1\n".encode(encoding))
    with pytest.raises(InputError, match="CSV UTF-8"):
        read_table(tmp_path / "t.csv")


def test_chunks_of_a_gzipped_table_cover_it_once(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(("a,b\n" + "".join(f"{k},x\n" for k in range(250))).encode()))
    chunks = list(iter_table(tmp_path / "t.csv.gz", chunk_rows=100))
    assert max(map(len, chunks)) == 100
    assert numbers(pd.concat(chunks), "a").tolist() == list(range(250))


def test_parquet_ids_keep_every_digit(tmp_path):
    pq.write_table(pa.table({"ID": [2**60 + 1, None], "building_id": [7.0, None]}), tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    assert table.iloc[0].tolist() == [str(2**60 + 1), "7"]
    assert table.iloc[1].isna().all()


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=4), st.sampled_from([",.", ";,", "\t,", "|."]))
def test_numbers_survive_any_locale(tmp_path_factory, values, marks):
    rows = "".join(f"{value:.5f}".replace(".", marks[1]) + f"{marks[0]}x\n" for value in values)
    table = table_of(tmp_path_factory.mktemp("t"), f"a{marks[0]}b\n{rows}")
    np.testing.assert_allclose(numbers(table, "a"), values, atol=1e-5)


def test_written_text_never_becomes_a_formula(tmp_path):
    table = pd.DataFrame({"=name": ["=1+1", " @x", "-a", "a\r=1", "plain"], "number": [-1.5] * 5})
    write_csv(table, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        first, second = zip(*csv.reader(file), strict=True)
    assert first == ("'=name", "'=1+1", "' @x", "'-a", "a\r=1", "plain")
    assert set(second[1:]) == {"-1.5"}
