"""fixes, recoveries and incidents."""

from datetime import date

from demo_lakes import demo_lake
from view_rows import ask, batch, built, failed

import pipeline

FIXES = "SELECT kind, subject, packages, releases FROM fixes"
RECOVERIES = "SELECT package, error_class, days, changed, flaky FROM recoveries ORDER BY package"
USUAL = batch(200, 2, "missing_file", "everyday", name="old", day=-1)


def test_fixes_count_only_what_still_fails_and_the_greatest_gain_is_first():
    builds = [
        failed("a==1", "missing_header", subject="libpq-fe.h"),
        failed("b==1", "missing_tool", subject="pg_config"),
        failed("mended==1", "missing_tool", subject="pg_config"),
        built("mended==1", day=1),
        failed("c==1", "removed_api", subject="pkg_resources"),
        failed("d==1", "disk_full"),
        failed("own-mistake==1"),
    ]

    assert ask(FIXES, builds) == [
        ("install", "libpq-dev", 2, ["a==1", "b==1"]),
        ("pin", "setuptools", 1, ["c==1"]),
        ("retry", "disk_full", 1, ["d==1"]),
    ]


def test_a_blocked_package_counts_under_the_end_of_its_chain():
    builds = [
        failed("root==1"),
        failed("middle==1", failed_requirement="root"),
        failed("leaf==1", "dependency_unresolved", failed_requirement="middle"),
    ]

    assert ask(FIXES, builds) == [("unblock", "root", 2, ["leaf==1", "middle==1"])]
    assert dict(ask("SELECT package, blocked_by FROM package_status", builds)) == {
        "root": None,
        "middle": "root",
        "leaf": "root",
    }


def test_packages_that_block_each_other_count_once():
    builds = [failed("a==1", failed_requirement="b"), failed("b==1", failed_requirement="a")]

    assert ask(FIXES, builds) == [("unblock", "a", 2, ["a==1", "b==1"])]


def test_a_recovery_says_what_changed_or_that_nothing_did():
    builds = [
        *(failed("a==1", "removed_api", day=day, uses={"setuptools": "82"}) for day in (0, 1)),
        built("a==1", day=3, uses={"setuptools": "81"}),
        failed("b==1"),
        built("b==2", day=1),
        failed("c==1", "test_failure"),
        built("c==1"),
        failed("other-python==1"),
        built("other-python==1", "3.9", day=1),
        failed("older==2"),
        built("older==1", day=1),
        failed("undated==1", day=None, build_id=None),
        built("undated==1", day=None, build_id=None, run=2),
    ]

    assert ask(RECOVERIES, builds) == [
        ("a", "removed_api", 3, "setuptools 82 → 81", False),
        ("b", "compile_error", 1, "release 1 → 2", False),
        ("c", "test_failure", 0, None, True),
    ]


def test_the_sample_of_a_chain_names_its_end():
    builds = [
        failed("lib==1", "dependency_unresolved", failed_requirement="core", evidence="no core"),
        failed("app==1", "dependency_unresolved", failed_requirement="lib", evidence="no lib", day=1),
    ]

    assert ask("SELECT subject, packages, evidence FROM fixes", builds) == [("core", 2, "no core")]


def test_an_incident_is_new_then_goes_on_then_is_over_and_may_come_again():
    def day(number, failures):
        return batch(40, failures, "disk_full", "full", name=f"day{number}-", day=number)

    def states(*failures):
        builds = USUAL + [build for number, count in enumerate(failures) for build in day(number, count)]
        return [state for (state,) in ask("SELECT state FROM incidents ORDER BY first_day", builds)]

    assert [states(20), states(20, 20), states(20, 0, 0)] == [["new"], ["ongoing"], ["over"]]
    assert states(10, 0, 0, 0, 30) == ["over", "new"]


def test_the_demo_s_first_fix_is_the_pin_and_each_trouble_is_one_incident(tmp_path_factory):
    with pipeline.connect(demo_lake(tmp_path_factory)) as lake:
        assert lake.sql("SELECT kind, subject FROM fixes LIMIT 1").fetchall() == [("pin", "setuptools")]
        assert lake.sql(
            "SELECT first_day, error_class, suspect FROM incidents WHERE first_day > '2026-03-01' ORDER BY ALL"
        ).fetchall() == [
            (date(2026, 3, 7), "removed_api", "setuptools 82.0.0"),
            (date(2026, 3, 15), "compile_error", None),
            (date(2026, 3, 15), "disk_full", None),
        ]
