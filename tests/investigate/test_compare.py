"""piplake compare"""

import pytest
from questions import ask
from view_rows import built, cut_off, failed, write_lake

NIGHTS = "date = '2025-03-01'", "date = '2025-03-02'"


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    first = [
        *(built(f"{name}==1") for name in ("a", "b", "c", "sound", "retried", "one-python", "stopped")),
        *(failed(f"{name}==1") for name in ("mended", "same", "moved", "dropped")),
    ]
    second = [
        failed("a==2", "missing_header", subject="sql.h", day=1),
        *(failed(f"{name}==1", "removed_api", subject="imp", day=1) for name in ("b", "c", "moved", "new")),
        failed("same==2", day=1),
        failed("retried==1", "disk_full", day=1),
        failed("one-python==1", "removed_api", "3.13", subject="imp", day=1),
        cut_off("stopped==1", day=1),
        *(built(f"{name}==1", day=1) for name in ("sound", "mended", "retried", "one-python")),
    ]
    return write_lake(tmp_path_factory.mktemp("compare") / "lake", first + second)


def test_json_has_each_package_of_both_groups_that_fails_with_the_largest_cause_first(lake):
    changes = ask(lake, "compare", *NIGHTS, "--json").json

    assert [(row["package"], row["change"], row["before_class"], row["after_class"]) for row in changes] == [
        ("b", "broke", None, "removed_api"),
        ("c", "broke", None, "removed_api"),
        ("one-python", "broke", None, "removed_api"),
        ("a", "broke", None, "missing_header"),
        ("mended", "fixed", "compile_error", None),
        ("moved", "new_cause", "compile_error", "removed_api"),
        ("same", "still_failing", "compile_error", "compile_error"),
    ]


def test_text_groups_by_cause_and_counts_the_packages_of_one_group_apart(lake):
    assert ask(lake, "compare", *NIGHTS).out.splitlines()[:8] == [
        "9 packages in both groups: 4 broke, 1 fixed, 1 with a new cause, 1 still failing, 2 still building",
        "2 packages only in BEFORE, 1 of them failing",
        "1 package only in AFTER, 1 of them failing",
        "",
        "Broke: 4 packages",
        "  packages  cause                   sample  names",
        "         3  removed_api (imp)       13      b, c, one-python",
        "         1  missing_header (sql.h)  12      a",
    ]


def test_a_transient_failure_is_neither_broke_nor_fixed(tmp_path):
    builds = [built("unlucky==1"), failed("unlucky==1", "disk_full", day=1)]
    builds += [failed("lucky==1", "network_error"), built("lucky==1", day=1)]
    builds += [built("both==1"), failed("both==2", day=1), failed("both==2", "disk_full", day=1)]

    out = ask(write_lake(tmp_path / "lake", builds), "compare", *NIGHTS).out

    assert "1 broke, 0 fixed" in out and "2 packages left out" in out and "disk_full" not in out


def test_groups_may_be_labels(tmp_path):
    lake = write_lake(tmp_path / "lake", [built(labels={"cc": "gcc"}), failed(labels={"cc": "clang"}), built(day=1)])

    changes = ask(lake, "compare", "labels['cc'] = 'gcc'", "labels['cc'] = 'clang' -- new", "--json").json

    assert [row["change"] for row in changes] == ["broke"]


@pytest.mark.parametrize(
    ("after", "status", "says"),
    [
        ("2025-03-02", 2, "AFTER is neither true nor false"),
        ("pyton = '3.13'", 2, "AFTER is wrong"),
        ("date = ", 2, "AFTER is wrong"),
        ("", 2, "AFTER is wrong"),
        ("true; SELECT 1", 2, "AFTER is wrong"),
        ("date = 'yesterday'", 1, "yesterday"),
        ("date = '2030-01-01'", 1, "no finished build of any package meets AFTER"),
    ],
)
def test_a_wrong_condition_is_named(lake, after, status, says):
    done = ask(lake, "compare", NIGHTS[0], after)

    assert (done.status, done.out) == (status, "")
    assert says in done.err
