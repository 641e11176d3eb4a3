"""What must hold of every view, and of the pages that describe them."""

import csv
import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

from demo_lakes import REPOSITORY
from view_rows import CALLS, VIEWS, ask, built, cut_off, failed, write_lake

import pipeline
from pipeline.lake.views import statements
from pipeline.query import reference


def test_each_file_is_one_view_with_its_question_its_grain_and_every_column_explained():
    views = reference.views()

    assert sorted(view.name for view in views) == VIEWS
    for view in views:
        assert re.search(r"\?\s+One\s+row\s+per", view.comment), view.name
        assert all(column.comment for column in view.columns), view.name


def test_the_reference_is_current():
    for name, text in runpy.run_path(REPOSITORY / "docs/make_reference.py")["pages"]().items():
        assert (REPOSITORY / "docs" / name).read_text() == text, "run python docs/make_reference.py"


def test_no_builds_give_no_rows():
    assert {call: rows for call in CALLS if (rows := ask(f"FROM {call}", []))} == {}


def test_the_stock_cli_gives_the_same_answers_as_connect(tmp_path):
    lake = write_lake(
        tmp_path / "lake",
        [
            built("a==1.9", duration_s=2.0),
            failed("a==1.10", "missing_header", subject="zlib.h", failed_requirement="b"),
            failed("c==junk", "no_sdist", None, None),
            failed("d", "disk_full"),
            cut_off("", None, None),
        ],
    )
    script = "".join(
        f"SELECT '{name}' AS name, count(*) AS n FROM {call};" for name, call in zip(VIEWS, CALLS, strict=True)
    )
    command = [Path(sys.executable).with_name("duckdb"), "-readonly", "-jsonlines", lake / "piplake.duckdb", script]

    answers = [json.loads(line) for line in subprocess.check_output(command, text=True).splitlines()]

    with pipeline.connect(lake) as connection:
        assert [answer["n"] for answer in answers] == [len(connection.sql(f"FROM {call}").fetchall()) for call in CALLS]


def test_no_view_uses_what_duckdb_1_cannot_read_from_the_catalog():
    """DuckDB 2 stores if() as a function, which older clients lack. CASE works in all."""
    assert not re.search(r"\bif\s*\(", "".join(statements()), re.IGNORECASE)


def test_the_views_need_no_polars():
    code = "import sys; from pipeline.lake import views; views.statements(); print('polars' in sys.modules)"

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_subject_maps_to_one_debian_package():
    rows = list(csv.DictReader((REPOSITORY / "pipeline/advice/debian.csv").read_text().splitlines()))

    assert len({(row["error_class"], row["subject"].lower()) for row in rows}) == len(rows)
    assert len({row["apt_package"] for row in rows}) >= 200
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9+.-]+", row["apt_package"]) for row in rows)
    assert ask("FROM _apt_packages()", []) == [(row["error_class"], row["subject"], row["apt_package"]) for row in rows]


def test_no_debian_name_is_tied_to_one_release_s_python_boost_or_java():
    names = dict(ask("SELECT subject, apt_package FROM _apt_packages()", []))

    assert names["Python.h"] == "python3-dev"
    assert [name for name in names.values() if re.search(r"python3\.\d|boost.*\d|openjdk", name)] == []
