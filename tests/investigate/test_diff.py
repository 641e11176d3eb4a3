"""piplake diff"""

import pytest
from archives import id_path
from questions import NO_HEADER, ask, farm, farm_log
from view_rows import built, failed, write_lake

from pipeline.investigate.new_lines import Log, new_lines


def test_the_changes_come_first_then_the_new_lines(tmp_path):
    good = farm_log("demo==1.9", pip="25.2", uses="attrs-1.0 setuptools-80.9.0 six-1.0", says="copying demo-1.9/a.py")
    bad = farm_log(
        "demo==1.10", NO_HEADER, day=2, uses="cffi-2.0 setuptools-82.0.0 six-1.0", says="copying demo-1.10/a.py"
    )
    lake = farm(tmp_path, good, bad)

    out, found = ask(lake, "diff", "demo").out, ask(lake, "diff", "demo", "--json").json

    assert out.splitlines()[:5] == [
        "release 1.9 → 1.10",
        "pip 25.2 → 25.3",
        "setuptools 80.9.0 → 82.0.0, which hardly explains it",
        "cffi (none) → 2.0, which hardly explains it",
        "attrs 1.0 → (none), which hardly explains it",
    ]
    assert "the release before\n" in out
    assert f"\n>    13  {NO_HEADER}\n" in out
    assert (found["good"]["build_id"], found["bad"]["build_id"]) == (1, 2)
    assert found["requirements"][0] == {"name": "setuptools", "before": "80.9.0", "after": "82.0.0"}
    assert NO_HEADER in found["new_lines"]
    assert not [line for line in found["new_lines"] if line.startswith(("copying", "Collecting", "Using pip"))]


NEAREST_FIRST = [
    (built("demo==1.10", day=8), "the same release"),
    (built("demo==1.10", day=2), "the same release"),
    (built("demo==1.9", day=1), "the release before"),
    (built("demo==1.2", day=8), "the release before"),
    (built("demo==1.10", "3.12"), "the same release, on another Python"),
    (built("demo==1.10", "3.8"), "the same release, on another Python"),
    (built("demo==1.10", platform="linux_x86_64"), "the same release, on another platform"),
    (built("demo==1.9", "3.9"), "the release before, on another Python"),
    (built("demo==2.0"), "a later release"),
    (built("demo==1.10", archive="other"), "the same release, in the archive other"),
    (built("demo==1.10", from_source=False), "the same release, as a ready-made wheel"),
]


@pytest.mark.parametrize("first", range(len(NEAREST_FIRST)))
def test_the_nearest_good_build_is_chosen_and_named(lake, first):
    goods = [build for build, _ in NEAREST_FIRST[first:]]
    write_lake(lake, [failed("demo==1.10", day=9, platform="linux_armv7l"), *goods, built("other==1.10", day=9)])

    found = ask(lake, "diff", 1, "--json").json

    assert (found["good"]["build_id"], found["chosen"]) == (2, NEAREST_FIRST[first][1])


@pytest.mark.parametrize(
    ("cause", "first"),
    [
        ({"error_class": "compile_error", "evidence": "core.c: error: undeclared"}, "release 1 → 2"),
        ({"error_class": "compile_error", "evidence": "error: __pyx_t_1 undeclared"}, "cython 2 → 3"),
        ({"error_class": "removed_api", "subject": "pkg_resources"}, "setuptools 81 → 82"),
    ],
)
def test_the_first_change_is_one_that_can_explain_the_cause(lake, cause, first):
    good = built("a==1", uses={"cython": "2", "setuptools": "81"})
    write_lake(lake, [good, failed("a==2", uses={"cython": "3", "setuptools": "82"}, **cause)])

    assert ask(lake, "diff", "a").out.startswith(first + "\n")


def test_a_log_that_names_no_requirements_has_not_lost_them(lake):
    write_lake(lake, [built(uses={"setuptools": "80.9.0"}), failed()])

    assert ask(lake, "diff", 2, "--json").json["requirements"] == []
    assert ask(lake, "diff", 2).out.startswith("Only the good build's log names its build requirements.\n")


def test_without_a_good_build_one_can_be_named(lake):
    write_lake(lake, [failed("a==1"), built("b==1"), failed("b==2", day=1)])

    assert "a has no successful build in the lake" in ask(lake, "diff", "a").err
    assert "2 did not fail" in ask(lake, "diff", 2).err
    assert ask(lake, "diff", "a", "b", "--json").json["good"]["build_id"] == 2


def test_requirements_are_compared_when_a_log_is_gone(tmp_path):
    lake = farm(tmp_path, farm_log(), farm_log(error=NO_HEADER, uses="setuptools-82.0.0"))
    (tmp_path / "logs" / id_path(1)).unlink()

    status, out, *_ = ask(lake, "diff", 2)

    assert status == 0 and out.startswith("setuptools 80.9.0 → 82.0.0, which hardly explains it\n")
    assert "0001.txt.gz is gone" in out and NO_HEADER in out


def test_two_runs_of_one_log_are_compared_with_each_other(tmp_path):
    lake = farm(tmp_path, farm_log() + farm_log(error=NO_HEADER, day=2))

    found = ask(lake, "diff", 1, "--json").json

    assert (found["good"]["run"], found["bad"]["run"]) == (1, 2)
    assert NO_HEADER in found["new_lines"] and "Collecting demo==1.0" not in found["new_lines"]


def test_of_many_new_lines_those_near_the_evidence_are_shown(tmp_path):
    lake = farm(tmp_path, farm_log(), farm_log(error=NO_HEADER, says="\n".join(f"step {n}" for n in range(200))))

    short, whole = ask(lake, "diff", 2).out, ask(lake, "diff", 2, "--all").out

    assert NO_HEADER in short and "step 199\n" in short and "--all shows them" in short
    assert "step 0\n" not in short and "step 0\n" in whole


@pytest.mark.parametrize(
    "stored",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: "".join(f"2025-03-01T10:00:00.1234567Z {line[24:]}\n" for line in text.splitlines()).encode(),
    ],
    ids=["UTF-16", "wrapped"],
)
def test_line_numbers_are_those_of_the_file_in_every_command(tmp_path, stored):
    lake = farm(tmp_path, farm_log(), stored("\n\n" + farm_log(error=NO_HEADER).decode()))

    assert "Evidence, at line 15:" in ask(lake, "show", 2).out
    assert f">    15  {NO_HEADER}" in ask(lake, "diff", 2).out
    assert [hit["line"] for hit in ask(lake, "grep", "sql.h.*directory$", "--json").json] == [15]


def only_in_second(first, second):
    build = dict.fromkeys(["package", "version", "python", "pip_version", "evidence_line"])
    return new_lines(*(Log(f"{text}\n".encode(), build, range(1, 9)) for text in (first, second)))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("cwd: /tmp/pip-wheel-k2v8_x1a/demo_" + "0a" * 16, "cwd: /tmp/pip-wheel-zzzzzzzz/demo_" + "b1" * 16),
        ("gcc -c /tmp/tmpab_d3fgh/a.c -o /tmp/ccAb12Cd.o", "gcc -c /tmp/tmp12345678/a.c -o /tmp/ccZZZZZZ.o"),
        (r"in C:\Temp\pip-build-env-abcd1234\overlay", r"in C:\Temp\pip-build-env-x_y_z_00\overlay"),
        ("in /c/uv/builds-v0/.tmpAb3dEf/bin", "in /c/uv/builds-v0/.tmpZZ9yyy/bin"),
        ("Resolved 2 packages in 13ms", "Resolved 2 packages in 1.20s"),
        ("started Mon Mar  3 10:00:01, at 2025-03-03 10:00", "started Tue Apr 15 09:12:44, at 2025-04-15 09:12"),
        ("Created wheel for a: filename=a.whl size=3098", "Created wheel for a: filename=a.whl size=3101"),
        ("main()", "^^^^~~"),
        ("<Finder object at 0x7f3a2c1d0>", "<Finder object at 0x7e000aa10>"),
        ("Stored in /c/wheels/0a/1b/2c/" + "3d" * 25, "Stored in /c/wheels/ff/ee/dd/" + "cc" * 25),
    ],
)
def test_times_temporary_names_and_hashes_make_no_line_new(one, other):
    assert only_in_second(one, other) == []


@pytest.mark.parametrize(
    ("one", "other"),
    [("gcc 12.2.0", "gcc 14.2.0"), ("exit code 1", "exit code 137"), ("in /tmp/a/one.c", "in /tmp/a/two.c")],
)
def test_other_differences_do(one, other):
    assert only_in_second(one, other) == [(1, other)]
