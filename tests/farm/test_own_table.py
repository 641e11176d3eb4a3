"""A table keyed by path, or the label `outcome`, makes each log one build with the farm's verdict."""

import json
import shutil
from datetime import date

import pytest
from archives import contents, log, put, rows, table, tarred, undated
from view_rows import piplake

import pipeline
from pipeline.ingest.import_builds import import_builds
from pipeline.ingest.reclassify import reclassify
from pipeline.lake.verify import verify

UPGRADE = b"Collecting pip\n  Downloading pip-24.0-py3-none-any.whl (2.1 MB)\nSuccessfully installed pip-24.0\n"
FILES = {
    "a/quiet.log": UPGRADE,
    "b/quiet.log": UPGRADE,
    "c/quiet.log": UPGRADE,
    "dated.log": log(1),
    "dated again.log": log(1),
    "retried.log": log(2, fails=True) + log(2),
    "broken.log": log(3) + log(4, fails=True),
    "empty.log": b"",
    "old.tar": tarred({"in/member.log": log(5), "in/words.log": b"no such recipe\n"}),
    "unnamed.log": log(6),
    "notes.txt": b"not a log",
}
RESULTS = """path,Package,status,built_at,Distro
logs/a/quiet.log,Foo_Bar,failed,2025-04-01,focal
logs/b/quiet.log,scipy,timeout,2025-04-01,jammy
logs/c/quiet.log,six,passed,2025-04-02,
logs/dated.log,pkg1,passed,,
logs/dated again.log,pkg1,failed,,
logs/retried.log,pkg2,passed,,
logs/broken.log,pkg4,failed,,
logs/empty.log,lxml,failed,,
logs/old.tar/in/member.log,pkg5,failed,,
logs/old.tar/in/words.log,gevent,failed,,
logs/tomorrow.log,numpy,passed,,
"""
BUILDS = [
    ("foo-bar", "failure", "unclassified"),
    ("gevent", "failure", "unclassified"),
    ("lxml", "failure", "unclassified"),
    ("pkg1", "failure", "unclassified"),
    ("pkg1", "success", None),
    ("pkg2", "success", None),
    ("pkg4", "failure", "missing_module"),
    ("pkg5", "failure", "unclassified"),
    ("pkg6", "success", None),
    ("scipy", "failure", "timeout"),
    ("six", "success", None),
]
RULE = b'[[rule]]\nid = "ours"\nerror_class = "disk_full"\npattern = "in no log"\n'


def ingest(*arguments, **options):
    return pipeline.ingest(*arguments, workers=1, **options)


def verdicts(lake):
    return rows(lake, "builds", "package", "outcome", "error_class")


@pytest.fixture
def load(tmp_path):
    return lambda lake, text=RESULTS: import_builds(put(tmp_path / "results.csv", text.encode()), lake, "default")


@pytest.fixture
def farm(logs):
    for name, content in FILES.items():
        put(logs / name, content)
    return logs


def test_each_named_log_is_one_build_in_either_order_and_after_reclassify(farm, lake, load, tmp_path):
    ingest(farm, lake)
    assert load(lake).waiting == 1
    assert load(other := tmp_path / "other").waiting == 11
    assert ingest(farm, other).builds == {"success": 4, "failure": 7, "incomplete": 0}

    assert (verdicts(lake), verify(lake)) == (BUILDS, [])
    assert contents(lake) == contents(other)
    first = table(lake, "builds").filter(package="foo-bar").to_dicts()[0]
    assert (first["labels"], first["date"], first["outcome_source"], first["log_outcome"]) == (
        {"distro": "focal"},
        date(2025, 4, 1),
        "farm",
        "success",
    )
    differing = "SELECT farm_package, disagreement FROM farm_disagreements WHERE farm_package IN ('numpy', 'pkg1') "
    assert pipeline.connect(lake).sql(differing + "ORDER BY 1").fetchall() == [("numpy", "no_log"), ("pkg1", "outcome")]
    assert reclassify(lake, put(tmp_path / "r.toml", RULE), False, 1, lambda *_: None).moved == 0
    assert contents(lake, ["rule_set"]) == contents(other, ["rule_set"])
    assert (load(lake).builds_updated, sum(ingest(farm, lake).files.values())) == (0, 0)


def test_many_runs_and_a_corrected_row_give_the_rows_of_one(farm, lake, load, tmp_path):
    load(lake, RESULTS.replace("failed", "passed").replace("focal", "trusty").replace("scipy", "other"))
    for name in reversed(FILES):
        ingest(farm / name, lake)
    load(lake)
    load(tmp_path / "other")
    ingest(farm, tmp_path / "other")

    assert contents(lake, ["source"]) == contents(tmp_path / "other", ["source"])


def test_logs_that_are_gone_get_their_verdicts_from_the_stored_rows(farm, lake, load):
    ingest(farm, lake)
    shutil.rmtree(farm)

    load(lake)

    assert (verdicts(lake), verify(lake)) == (BUILDS, [])


@pytest.mark.parametrize("table_first", [False, True])
def test_a_path_may_reach_its_file_through_links_and_dots(logs, lake, load, tmp_path, table_first):
    put(logs / "plain.log", log(1))
    put(logs / "target.log", log(2))
    put(tmp_path / "store/far.log", log(3))
    put(tmp_path / "disk/deep.log", log(4))
    (logs / "near.log").symlink_to(tmp_path / "store/far.log")
    (logs / "mounted").symlink_to(tmp_path / "disk")
    (tmp_path / "alias").symlink_to(logs)
    (tmp_path / "latest.log").symlink_to(logs / "target.log")
    paths = ["store/../alias/./plain.log", "latest.log", tmp_path / "store/far.log", "disk/deep.log"]
    steps = [lambda: ingest(logs, lake), lambda: load(lake, "path,exit_code\n" + "".join(f"{p},2\n" for p in paths))]

    for step in steps[::-1] if table_first else steps:
        step()

    assert rows(lake, "builds", "package", "outcome") == [(f"pkg{number}", "failure") for number in (1, 2, 3, 4)]


def test_the_table_decides_python_platform_version_and_duration(logs, lake, load):
    put(logs / "a.log", undated(log(fails=True)))
    ingest(logs, lake)

    load(lake, "path,status,python,platform,version,duration\nlogs/a.log,failed,3.12.1,linux-aarch64,2.0,90\n")
    columns = ("python", "log_python", "platform", "version", "duration_s")
    assert rows(lake, "builds", *columns) == [("3.12", "3.11", "linux_aarch64", "2.0", 90)]

    load(lake, "path,status\nlogs/a.log,failed\n")
    assert rows(lake, "builds", *columns) == [("3.11", "3.11", None, "1.0", None)]


@pytest.mark.parametrize("table_first", [False, True])
def test_a_reused_path_keeps_each_nights_verdict(logs, lake, load, table_first):
    for number, status in enumerate(["failed", "passed", "timeout"], 1):
        put(logs / "last.log", log(number))
        steps = [lambda: ingest(logs, lake), lambda status=status: load(lake, f"path,status\nlogs/last.log,{status}\n")]
        for step in steps[::-1] if table_first else steps:
            step()

    assert verdicts(lake) == [
        ("pkg1", "failure", "unclassified"),
        ("pkg2", "success", None),
        ("pkg3", "failure", "timeout"),
    ]


def test_a_verdict_outlasts_packing_and_a_move_of_the_farm_with_its_table(farm, lake, load, tmp_path):
    ingest(farm, lake)
    load(lake)
    for name in ("a/quiet.log", "broken.log"):
        (farm / name).unlink()
        put(farm / f"{name}.gz", FILES[name], "gzip")
    ingest(farm, lake)
    assert verdicts(lake) == BUILDS

    (tmp_path / "new").mkdir()
    ingest(farm.rename(tmp_path / "new/logs"), lake)
    load(lake, RESULTS.replace("logs/", "new/logs/"))

    assert (verdicts(lake), verify(lake)) == (BUILDS, [])


def test_tonights_log_does_not_take_the_place_of_a_deleted_one_that_printed_the_same(logs, lake, load):
    for night, package in (("mon", "foo"), ("tue", "bar")):
        file = put(logs / night / "build.log", UPGRADE)
        ingest(logs, lake)
        load(lake, f"path,package,status\nlogs/{night}/build.log,{package},failed\n")
        file.unlink()

    assert (rows(lake, "builds", "package"), verify(lake)) == ([("bar",), ("foo",)], [])


def test_the_label_outcome_is_the_farms_word_while_the_pattern_gives_it(logs, lake, tmp_path):
    put(logs / "FAILED/scipy.log", UPGRADE)
    put(logs / "FAILED/lxml.log", b"")
    put(logs / "passed/pkg1.log", log(1, fails=True) + log(1))
    pattern = r"/logs/(?P<outcome>\w+)/(?P<package>\w+)\.log"
    ingest(logs, lake)
    alone = contents(lake)
    ingest(logs, tmp_path / "clean", path_pattern=pattern)

    ingest(logs, lake, path_pattern=pattern)

    assert verdicts(lake) == [
        ("lxml", "failure", "unclassified"),
        ("pkg1", "success", None),
        ("scipy", "failure", "unclassified"),
    ]
    assert contents(lake) == contents(tmp_path / "clean")
    ingest(logs, lake, path_pattern="")
    assert contents(lake) == alone


def test_a_given_outcome_outlasts_growth_and_an_unknown_one_is_refused(logs, lake):
    put(logs / "a.log", log(1))
    with pytest.raises(pipeline.PiplakeError, match="flaky is not an outcome"):
        ingest(logs, lake, labels={"outcome": "flaky"})
    ingest(logs, lake, labels={"outcome": "timeout"})
    put(logs / "a.log", log(1) + log(1))

    ingest(logs, lake)

    assert verdicts(lake) == [("pkg1", "failure", "timeout")]


def test_the_command_counts_the_rows_that_wait(logs, lake, tmp_path):
    put(logs / "a.log", log())
    ingest(logs, lake)
    csv = put(tmp_path / "results.csv", b"path,status\nlogs/a.log,failed\nlogs/b.log,ok\n")

    done = piplake("import-builds", csv, "--lake", lake)

    assert done.stdout.splitlines() == [
        "2 rows read: 2 added, 0 changed. 1 build updated.",
        "Kept: 1 row with no log in the lake yet, waiting for a later ingest.",
    ]
    assert json.loads(piplake("import-builds", csv, "--lake", lake, "--json").stdout)["waiting"] == 1
