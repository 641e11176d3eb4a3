import gzip
from datetime import datetime

import polars as pl
import pytest
import zstandard as zstd

from pipeline.errors import PiplakeError
from pipeline.farm import csv_rows
from pipeline.farm.csv_rows import read_farm_csv
from pipeline.schema import polars_schema

HEADER = "build_id,package,version,built_by,built_at,duration,status,abi_tag\n"
BODY = (
    "7,Foo_Bar,1.10,3,2025-03-22 23:41:11.12,00:00:12.34,t,cp311\n"
    "8,lxml,2.0.1,0,2025-04-01 01:02:03,1 day 02:03:04.000005,f,cp39\n"
)
ROWS = [
    (7, "foo-bar", "1.10", 3, datetime(2025, 3, 22, 23, 41, 11, 120000), 12.34, True, "cp311"),
    (8, "lxml", "2.0.1", 0, datetime(2025, 4, 1, 1, 2, 3), 93784.000005, False, "cp39"),
]
TABLE = HEADER + BODY
GOOD = dict(zip(HEADER.strip().split(","), BODY.splitlines()[0].split(","), strict=True))


def row(separator=",", **changes):
    cells = (GOOD | changes).values()
    return separator.join(f'"{cell}"' if separator in cell or "\n" in cell else cell for cell in cells) + "\n"


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "builds.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return pl.concat(read_farm_csv(path))

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(csv_rows, "_ROWS_A_BLOCK", 30)


def each_line(change):
    return "".join(change(line) + "\n" for line in TABLE.splitlines())


SAME_TABLE = {
    "as exported": TABLE,
    "no header": BODY,
    "gzip": gzip.compress(TABLE.encode()),
    "zstd, two frames": zstd.compress(HEADER.encode()) + zstd.compress(BODY.encode()),
    "BOM and CRLF": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "BOM, no header": "\ufeff" + BODY,
    "UTF-16": TABLE.encode("utf-16"),
    "CR": TABLE.replace("\n", "\r"),
    "no final newline": TABLE.rstrip(),
    "semicolons": "sep=;\n" + TABLE.replace(",", ";"),
    "tabs, no header": BODY.replace(",", "\t"),
    "all quoted": each_line(lambda line: ", ".join(f'"{cell}"' for cell in line.split(","))),
    "padded": TABLE.replace(",", " ,\xa0"),
    "titles, one in Latin-1": b"Builds f\xfcr 2025,,,,,,,\nexported,today\n\n" + TABLE.encode(),
    "blank rows": TABLE.replace("\n", "\n\n  \n,,,,,,,\n"),
    "empty columns": each_line(lambda line: line + ",,"),
    "empty columns, no header": BODY.replace("\n", ",,\n"),
    "reversed, with a column more": each_line(lambda line: ",".join(["note", *reversed(line.split(","))])),
    "header in words": HEADER.replace("_", " ").title() + BODY,
    "two exports joined": HEADER + HEADER.join(BODY.splitlines(keepends=True)),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_every_form_of_the_table_gives_the_same_rows(read, content):
    rows = read(content)

    assert rows.select(list(GOOD)).rows() == ROWS
    assert list(rows.schema.items()) == [
        pair for pair in polars_schema("farm_builds").items() if pair[0] not in ("archive", "month")
    ]


EVENING = datetime(2025, 3, 22, 23, 41)


@pytest.mark.parametrize(
    ("column", "text", "value"),
    [
        ("duration", "2 days", 172800),
        ("duration", "-1 days +23:59:59.5", -0.5),
        ("duration", "-00:00:01.5", -1.5),
        ("duration", "126:03:04", 453784),
        ("duration", "0:00:12,34", 12.34),
        ("duration", "12:00:12 AM", 12),
        ("duration", "1 day, 2:03:04", 93784),
        ("built_at", "2025-03-22 23:41:00.000001", EVENING.replace(microsecond=1)),
        ("built_at", "2025-03-22 23:41:00,5", EVENING.replace(microsecond=500000)),
        ("built_at", "2025-03-22T23:41:00Z", EVENING),
        ("built_at", "2025-03-23 05:11:00+05:30", EVENING),
        ("built_at", "2025/03/22 23:41", EVENING),
        ("built_at", "22/03/2025 23:41", EVENING),
        ("built_at", "3/22/25 11:41:00 PM", EVENING),
        ("built_at", "01.02.2024 00:00", datetime(2024, 2, 1)),
        ("built_at", "02/02/2024 00:00", datetime(2024, 2, 2)),
        ("built_at", "22-Mar-25 23:41", EVENING),
        ("built_at", "March 22, 2025, 11:41 pm", EVENING),
        ("built_at", "45738.75", datetime(2025, 3, 22, 18)),
        ("status", "TRUE", True),
        ("status", "FALSCH", False),
        ("build_id", "16,011,502", 16011502),
        ("build_id", "16011502.0", 16011502),
        ("build_id", "1.6011502E+07", 16011502),
        ("built_by", "7E+00", 7),
        ("version", "1,0", "1,0"),
        ("version", "01.02.2003", "01.02.2003"),
        ("version", "", None),
        ("package", "NULL", "null"),
    ],
)
def test_spellings(read, column, text, value):
    assert read(HEADER + row(**{column: text})).item(0, column) == value


@pytest.mark.parametrize(
    ("column", "text"),
    [
        ("build_id", "1.60115E+07"),
        ("build_id", "1.000"),
        ("build_id", "7.5"),
        ("build_id", "-7"),
        ("build_id", "Total"),
        ("built_by", "3000000000"),
        ("built_at", "41:11.1"),
        ("built_at", "2025-03-22"),
        ("built_at", "2025-02-30 10:00:00"),
        ("built_at", "2025-03-22 25:00:00"),
        ("built_at", "01/02/2024 10:00"),
        ("built_at", "#######"),
        ("duration", "00:12.3"),
        ("duration", "0.000142"),
        ("duration", "1 mon"),
        ("status", "maybe"),
        ("version", "1,1"),
        ("version", "01. Okt"),
        ("version", "01.02.2003"),
        ("package", "#NAME?"),
        ("abi_tag", "cp\x1b[31m"),
    ],
)
def test_a_value_that_is_wrong_or_has_lost_something_is_named_with_its_line(read, column, text):
    with pytest.raises(PiplakeError) as raised:
        read("Builds\n\n" + HEADER.replace(",", ";") + row(";") + "\n" + row(";", **{column: text}))

    assert f"builds.csv, line 6: {column} {text!r}" in str(raised.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("<html>502 Bad Gateway</html>", "line 1: .* is neither a header nor a row"),
        (TABLE.replace("status", "result"), "line 1: the header has no column status"),
        ("log,status\na.log,ok\n", "line 1: the header has no column path or build_id"),
        ("path,status\na.log,ok\n\nb.log,flaky\n", "line 4: status 'flaky' is not a known status"),
        ("path,status\na.log,0\n", "line 2: status '0' is not a known status\n.*exit_code"),
        ("path,exit_code\na.log,killed\n", "line 2: exit_code 'killed'"),
        ("path,status\n,ok\n", "line 2: path is empty"),
        ("path,status,python\na.log,ok,3.1\n", "line 2: python '3.1'"),
        ("path,status,duration\na.log,ok,12:34\n", "line 2: duration '12:34'"),
        (HEADER.replace("\n", ",status\n") + BODY, "2 columns named status"),
        (TABLE + "9,numpy,1.0", "line 4: built_by is missing"),
        (TABLE + row(abi_tag="cp313")[:-2], "line 4: abi_tag 'cp31' is not a whole ABI tag"),
        (TABLE + row(status=""), "line 4: status is empty"),
        (TABLE + row().rstrip() + row(), "line 4: the row has more cells"),
        (TABLE + '9,"numpy,1.0\n' + BODY, "line 4: the quotes do not pair up"),
        (row(build_id="x7") + BODY, "line 1: build_id 'x7'"),
        ("6,numpy\n" + BODY, "line 1: built_by is missing"),
        (TABLE.encode().replace(b"lxml", b"lx\xe9"), "line 3: package"),
        (gzip.compress(TABLE.encode())[:-9], "cut short or corrupt"),
        (zstd.compress(TABLE.encode())[:-9], "cut short or corrupt"),
        ("x" * (2 << 20), "line 1: the line is over"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_refused_with_the_cause(read, content, message):
    with pytest.raises(PiplakeError, match=message):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(PiplakeError, match=r"cannot read .*absent\.csv"):
        list(read_farm_csv(tmp_path / "absent.csv"))


def test_a_header_alone_is_an_export_with_no_new_rows(tmp_path):
    (tmp_path / "builds.csv").write_text(HEADER)

    assert list(read_farm_csv(tmp_path / "builds.csv")) == []


def test_rows_and_line_numbers_survive_blocks_and_cells_of_several_lines(read, small_blocks):
    rows = [row(build_id=str(n), output="a\n" * 300 if n % 50 == 0 else "") for n in range(400)]
    table = HEADER.replace("\n", ",output\n") + "".join(rows)

    assert read(table)["build_id"].to_list() == list(range(400))
    with pytest.raises(PiplakeError, match=f"line {len(table.splitlines()) + 1}: status 'x'"):
        read(table + row(status="x"))


@pytest.mark.parametrize(("telling", "month"), [("13/02/2024 10:00", 2), ("02/13/2024 10:00", 1)])
def test_a_much_later_row_settles_the_order_of_day_and_month(read, small_blocks, telling, month):
    rows = read(HEADER + row(built_at="01/02/2024 10:00") * 300 + row(built_at=telling))

    assert rows["built_at"].dt.month().to_list() == [month] * 300 + [2]


def test_dates_in_both_orders_are_refused(read):
    with pytest.raises(PiplakeError, match=r"line 3: built_at '02/13/2024 10:00' is not a date with the day first"):
        read(HEADER + row(built_at="13/02/2024 10:00") + row(built_at="02/13/2024 10:00"))


@pytest.mark.parametrize(
    ("column", "text", "read_as"),
    [
        ("Status", "PASSED", {"status": True, "timed_out": False}),
        ("status", "errored", {"status": False, "timed_out": False}),
        ("status", "Timed Out", {"status": False, "timed_out": True}),
        ("Exit Code", "0", {"status": True}),
        ("exit_code", "1", {"status": False}),
        ("exit_code", "-9", {"status": False}),
    ],
)
def test_a_status_is_a_usual_word_or_an_exit_code(read, column, text, read_as):
    assert read(f"path,{column}\na.log,{text}\n").select(list(read_as)).to_dicts() == [read_as]


@pytest.mark.parametrize(
    ("column", "text", "read_as"),
    [
        ("built_at", "2025-03-22", {"built_at": datetime(2025, 3, 22)}),
        ("built_at", "1742686860", {"built_at": EVENING}),
        ("built_at", "", {"built_at": None}),
        ("duration", "12.5", {"duration": 12.5}),
        ("duration", "3m20s", {"duration": 200}),
        ("duration", "n/a", {"duration": None}),
        ("built_by", "7", {"built_by": 7, "labels": {"builder": "7"}}),
        ("built_by", "pi-07", {"built_by": None, "labels": {"builder": "pi-07"}}),
        ("Distro", "Focal", {"labels": {"distro": "Focal"}}),
        ("distro", "", {"labels": None}),
        ("^(a|b)$", "x", {"labels": {"^(a|b)$": "x"}}),
        ("build_id", "run-17", {"build_id": None, "labels": {"build_id": "run-17"}}),
        ("api_token", "hunter2hunter2", {"labels": {"api_token": "****"}}),
        ("index", "https://bot:hunter2@index.example/", {"labels": {"index": "https://bot:****@index.example/"}}),
    ],
)
def test_any_farms_table_may_leave_cells_empty_and_its_other_columns_are_labels(read, column, text, read_as):
    assert read(f"path,status,{column}\na.log,ok,{text}\n").select(list(read_as)).to_dicts() == [read_as]


@pytest.mark.parametrize("spelled", [("1,234.25", "3,600"), ("1.234,25", "3.600"), ("1 234,25", "3 600")])
def test_one_duration_shows_how_the_others_part_their_thousands(read, spelled):
    rows = read("path;status;duration\n" + "".join(f"a.log;ok;{text}\n" for text in spelled))

    assert rows["duration"].to_list() == [1234.25, 3600]
