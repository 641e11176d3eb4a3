import json

import pytest
from archives import contents, id_path, log, put, rows, tarred, tree
from view_rows import piplake

import pipeline
from pipeline.ingest.import_builds import import_builds
from pipeline.lake.verify import verify

RULE = """
[[rule]]
id = "our-numpy"
error_class = "broken_image"
error_category = "infrastructure"
pattern = "No module named '(?P<subject>numpy)'"
examples = [{ line = "ImportError: No module named 'numpy'", subject = "numpy" }]
"""


@pytest.fixture
def rules(tmp_path):
    return put(tmp_path / "ours.toml", RULE.encode())


@pytest.fixture
def history(logs, lake):
    put(logs / id_path(1), log(1, fails=True), "gzip")
    put(logs / "copy.log", log(1, fails=True))
    put(logs / "old.tar", tarred({"a.log": log(2, "2024-01-01", fails=True), "b.log": log(3)}))
    pipeline.ingest(logs, lake)


def reclassify(lake, *options):
    return json.loads(piplake("reclassify", "--lake", lake, "--json", *options).stdout)


def test_history_gets_the_rows_of_a_clean_run_under_the_new_rules(history, logs, lake, rules, tmp_path):
    csv = put(tmp_path / "builds.csv", b"1,pkg1,1.0,7,2025-03-01 10:00:30,00:00:20,f,cp313\n")
    pipeline.ingest(logs, tmp_path / "clean", rules=rules)
    for each in (lake, tmp_path / "clean"):
        import_builds(csv, each, "default")

    summary = reclassify(lake, "--rules", rules, "--workers", "2")

    assert (summary["builds"], summary["moved"], summary["log_gone"]) == (3, 2, 0)
    assert (contents(lake), verify(lake)) == (contents(tmp_path / "clean"), [])
    assert reclassify(lake)["builds"] == 0


def test_a_dry_run_shows_the_moves_and_writes_nothing(history, logs, lake, rules):
    before = tree(lake)

    shown = piplake("reclassify", "--lake", lake, "--rules", rules, "--dry-run").stdout

    assert shown.startswith(f"2 missing_module -> broken_image\n    {logs / id_path(1)}\n        ModuleNotFoundError")
    assert tree(lake) == before


def test_a_build_whose_log_is_gone_keeps_its_row_and_a_copy_will_do(history, logs, lake, rules):
    (logs / id_path(1)).unlink()
    (logs / "old.tar").unlink()

    assert reclassify(lake, "--rules", rules)["log_gone"] == 2
    assert rows(lake, "builds", "package", "error_class") == [
        ("pkg1", "broken_image"),
        ("pkg2", "missing_module"),
        ("pkg3", None),
    ]


def test_the_lake_remembers_the_rules_and_ingest_says_what_is_older(history, logs, lake, rules):
    pipeline.ingest(logs, lake, rules=rules)
    rules.unlink()
    put(logs / id_path(4), log(4, fails=True))

    done = piplake("ingest", logs, "--lake", lake)

    assert "3 builds classified under older rules" in done.stderr
    assert rows(lake, "builds", "package", "rule_id")[-1] == ("pkg4", "our-numpy")


def test_a_bad_rule_is_refused_by_name_before_anything_is_written(logs, lake, rules):
    rules.write_text(RULE.replace("numpy)", "numpy"))

    done = piplake("ingest", logs, "--lake", lake, "--rules", rules)

    assert (done.returncode, lake.exists(), "our-numpy" in done.stderr) == (1, False, True)
