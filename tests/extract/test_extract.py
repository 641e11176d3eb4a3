"""What a log says of its runs, whatever the cause of a failure."""

from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from piplogs import analysed, build, failed_build, good_build, stamped

from pipeline.scan.formats import why_not_a_log

ISOLATED = """
2024-05-01T09:00:00,000 Created temporary directory: /tmp/pip-build-tracker-k2v8
2024-05-01T09:00:00,100 1 location(s) to search for versions of Demo.Kit:
2024-05-01T09:00:00,100 * https://index.example/simple/demo-kit/
2024-05-01T09:00:00,200   Found link https://files.index.example/demo_kit-1.9.tar.gz, version: 1.9
2024-05-01T09:00:00,200   Found link https://files.index.example/demo_kit-1.10.tar.gz, version: 1.10
2024-05-01T09:00:00,300 Given no hashes to check 1 links for project 'demo-kit': discarding no candidates
2024-05-01T09:00:00,400 Collecting Demo.Kit==1.10
2024-05-01T09:00:00,500   Downloading demo_kit-1.10.tar.gz (9.7 kB)
2024-05-01T09:00:01,000   Installing build dependencies: started
2024-05-01T09:00:02,000   Using pip 24.0 from /usr/lib/python3/dist-packages/pip (python 3.10)
2024-05-01T09:00:02,000   Collecting flit_core<4
2024-05-01T09:00:03,000   Successfully installed flit_core-3.9.0
2024-05-01T09:00:03,500   Installing build dependencies: finished with status 'done'
2024-05-01T09:00:04,000 Building wheels for collected packages: Demo.Kit
2024-05-01T09:00:04,000   Building wheel for Demo.Kit (pyproject.toml): started
2024-05-01T09:00:05,000   Building wheel for Demo.Kit (pyproject.toml): finished with status 'done'
2024-05-01T09:00:05,000   Created wheel for Demo.Kit: filename=demo_kit-1.10-cp310-cp310-linux_armv7l.whl size=813
2024-05-01T09:00:05,000 Successfully built Demo.Kit
2024-05-01T09:00:06,250 Removed build tracker: '/tmp/pip-build-tracker-k2v8'
"""


def has(row, **expected):
    assert {name: row[name] for name in expected} == expected


def test_a_build_with_all_its_facts():
    found = analysed(ISOLATED)

    has(
        found.builds.row(0, named=True),
        package="demo-kit",
        version="1.10",
        python="3.10",
        python_source="using_pip",
        pip_version="24.0",
        platform="linux_armv7l",
        backend="flit",
        started_at=datetime(2024, 5, 1, 9),
        date=date(2024, 5, 1),
        duration_s=6.25,
        outcome="success",
        from_source=True,
        wheel_size=813,
        error_class=None,
    )
    assert found.requirements.rows() == [(0, 1, "flit-core", "3.9.0")]
    assert found.events.select("line", "kind", "nested", "count", "size", "duration_s").rows()[:8] == [
        (2, "search", False, 2, None, None),
        (6, "candidates", False, 1, None, None),
        (7, "request", False, None, None, None),
        (8, "download", False, None, 9700, None),
        (9, "phase_start", False, None, None, 2.5),
        (10, "pip", True, None, None, None),
        (11, "request", True, None, None, None),
        (12, "installed", True, None, None, None),
    ]


def test_the_nested_pips_success_is_no_verdict():
    has(build(ISOLATED.split("2024-05-01T09:00:03,500")[0]), outcome="incomplete", error_class=None)


def test_a_ready_made_wheel_is_a_success_that_shows_no_python():
    log = stamped("""
        Collecting demo==1.0
          Downloading demo-1.0-py3-none-any.whl (9.7 kB)
          Saved /tmp/x/demo-1.0-py3-none-any.whl
        Skipping demo, due to already being wheel.
    """)

    has(build(log), outcome="success", from_source=False, wheel="demo-1.0-py3-none-any.whl", python=None)


def test_python_is_the_one_that_ran_pip_not_one_that_is_mentioned():
    output = "-- Found Python: /opt/bin/python3.7\nRequires-Python >=3.12\nerror: no luck"

    has(build(failed_build(output)), python="3.11", python_source="pip_path")


@pytest.mark.parametrize(
    ("line", "error_class"),
    [
        ("Command '['ldd', '/tmp/x.so']' timed out after 30.0 seconds", "timeout"),
        ("Unable to locate METADATA in a.whl; attempted: x; possible files: y", "invalid_metadata"),
    ],
)
def test_the_builder_overrules_pip(line, error_class):
    has(build(good_build() + "\n" + line), outcome="failure", error_class=error_class, wheel=None)


def test_the_builders_line_alone_is_a_log():
    has(build("Command '['pip3', 'wheel', 'demo==1.0']' timed out after 10 seconds"), package="demo", version="1.0")
    has(build("\n[Errno 12] Cannot allocate memory"), outcome="failure", error_class="out_of_memory")


def test_appended_runs_get_a_row_each():
    rows = analysed(failed_build("error: no luck") + good_build() + good_build()).builds

    assert rows.select("run", "outcome").rows() == [(1, "failure"), (2, "success"), (3, "success")]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"\n \n", "empty"),
        (b"<!DOCTYPE html>\n<html><h1>404</h1>", "HTML page"),
        (b"\x7fELF\x00\x01\xff" * 50, "binary"),
        (b"Imported manually via piw-import", "imported by hand"),
        (b"Collecting static files\nERROR: none found\nSuccessfully built 1a2b3c\n", "no build output"),
        ("Dear diary\n".encode("utf-16"), "no build output"),
    ],
)
def test_other_files_give_no_row(content, reason):
    assert analysed(content).builds.is_empty()
    assert why_not_a_log(content) == reason


FAILED = failed_build("a.c:1:10: fatal error: ffi.h: No such file or directory").encode()


@pytest.mark.parametrize(
    "saved",
    [
        FAILED.replace(b"\n", b"\r\n"),
        FAILED.replace(b"\n", b"\r"),
        b"\xef\xbb\xbf" + FAILED,
        FAILED.replace(b"commands", b"comm\xe9\x00nds"),
        FAILED.replace(b"\n", b" \t\n"),
        FAILED.rstrip(),
    ],
    ids=["crlf", "cr", "bom", "stray bytes", "trailing blanks", "no last newline"],
)
def test_a_file_as_people_save_it_gives_the_same_rows(saved):
    clean, found = analysed(FAILED), analysed(saved)

    assert found.builds.rows() == clean.builds.rows()
    assert found.events.rows() == clean.events.rows()


def test_a_title_moves_only_the_line_numbers():
    clean = build(FAILED)

    assert build(b"Log of last night\n\n" + FAILED) == clean | {"evidence_line": clean["evidence_line"] + 2}


def test_durations_are_the_same_alone_and_in_a_batch():
    log = "2024-05-01T09:00:00,000 Collecting demo==1.0\n2024-05-01T09:00:01,249 Successfully built demo"

    assert analysed(log, log, log).builds["duration_s"].to_list() == [build(log)["duration_s"]] * 3 == [1.249] * 3


LINES = [*ISOLATED.encode().splitlines(), *FAILED.splitlines(), b"\x1b[31mKilled", b"#5 1.0 Collecting a==1", b"\xff\r"]
LOGS = st.lists(st.sampled_from(LINES), max_size=25).map(b"\n".join) | st.binary(max_size=40)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(LOGS, min_size=2, max_size=4))
def test_a_logs_rows_do_not_depend_on_its_batch(logs):
    together = analysed(*logs)

    for number, log in enumerate(logs):
        for batch, alone in zip(together, analysed(log), strict=True):
            assert batch.filter(log=number).drop("log").rows() == alone.drop("log").rows()


@pytest.mark.parametrize(
    "location",
    ["/srv/job#12/demo-1.0.tar.gz", "https://files.index.example/demo-1.0.tar.gz#sha256=ab", r"C:\c#\demo-1.0.tar.gz"],
)
def test_a_release_is_known_by_its_file_whatever_stands_around_the_name(location):
    row = build(f"Processing {location}\n")

    assert (row["package"], row["version"]) == ("demo", "1.0")
