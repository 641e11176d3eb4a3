import json
import re
from datetime import date

import polars as pl
import pytest
from archives import contents, id_path, log, put, rows, table, tarred, tree
from view_rows import piplake

import pipeline
from pipeline.farm.merge import with_farm_rows
from pipeline.ingest.import_builds import import_builds
from pipeline.ingest.reclassify import reclassify
from pipeline.lake.manifest import Manifest
from pipeline.lake.tables import Tables, conform
from pipeline.lake.verify import verify

BUILDER = r"/(?P<builder>pi\d)/"
FIELDS = r"/(?P<platform>[^/]+)/(?P<python>[^/]+)/(?P<date>\d+)/(?P<package>[^/]+)-(?P<version>[^/-]+)\.log$"
FILLED = ("package", "version", "python", "python_source", "platform", "date")
# It shows no date, Python or platform.
BARE = re.sub(rb"(?m)^\S+ ", b"", log(fails=True)).replace(b"python3.11", b"python")


def ingest(*arguments, **options):
    return pipeline.ingest(*arguments, workers=1, **options)


def labels(lake):
    return table(lake, "builds").sort("package", "path")["labels"].to_list()


def test_a_pattern_labels_builds_is_remembered_and_fills_in_only_what_the_log_lacks(logs, lake):
    put(logs / "linux-armv7l/py39/20240229/Pkg1-v9.log", BARE)
    done = piplake("ingest", logs, "--lake", lake, "--path-pattern", FIELDS, "--label", "cc=gcc=14", "--json")
    put(logs / "win_amd64/cp313/20240301/other-7.log", log(2, fails=True))
    put(logs / "stray.log", log(3))

    assert (json.loads(done.stdout)["unmatched"], ingest(logs, lake).unmatched) == (0, 1)
    assert rows(lake, "builds", *FILLED)[:2] == [
        ("pkg1", "1.0", "3.9", "label", "linux_armv7l", date(2024, 2, 29)),
        ("pkg2", "1.0", "3.11", "pip_path", "win_amd64", date(2025, 3, 1)),
    ]
    assert [each and (each["python"], each.get("cc")) for each in labels(lake)] == [
        ("py39", "gcc=14"),
        ("cp313", None),
        None,
    ]


@pytest.mark.parametrize(
    ("key", "spellings", "value"),
    [
        ("python", ["py311", "cp311", "3.11", "python3.11", "Python-3.11.4", "cp311-cp311", "3_11", "311"], "3.11"),
        ("python", ["cp39", "3.9", "pypy3.9", "cp39m"], "3.9"),
        ("python", ["py3", "latest", "3114"], None),
        (
            "date",
            ["2025-03-01", "20250301", "2025/03/01", "2025_3_1", "20250301T1200", "n2025-03-01"],
            date(2025, 3, 1),
        ),
        ("date", ["2025-02-30", "1740823200", "01-03-2025", "2025-03", "today"], None),
        ("package", ["Foo_Bar", "foo.bar"], "foo-bar"),
        ("version", ["v1.10", "1.10"], "1.10"),
    ],
)
def test_what_a_label_fills_in_is_spelled_as_in_other_rows(key, spellings, value):
    given = pl.Series("labels", [{key: text} for text in spellings], pl.Map(pl.String, pl.String)).to_frame()

    filled = with_farm_rows(Tables(Manifest(), None), conform("logs", given).hstack(given))

    assert filled[key].to_list() == [value] * len(spellings)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"path_pattern": "(?P<builder>pi"}, "not a regular expression"),
        ({"path_pattern": r"/(pi\d)/"}, "no named group"),
        ({"path_pattern": r"^(?P<builder>pi\d)/"}, "matches no file.*\n.*/pi1/a.log"),
        ({"labels": {"builder": ""}}, "not a label"),
        ({"labels": {"night": 3}}, "not text"),
    ],
)
def test_a_wrong_pattern_or_label_is_named_before_anything_is_written(logs, lake, options, message):
    put(logs / "pi1/a.log", log())

    with pytest.raises(pipeline.PiplakeError, match=message):
        ingest(logs, lake, **options)

    assert not lake.exists()


def test_a_pattern_may_match_only_inside_a_bundle_or_only_in_the_lake(logs, lake):
    bundle = put(logs / "any name", tarred({"pi1/a.log": log()}), "gzip")
    ingest(logs, lake, path_pattern=BUILDER)
    bundle.unlink()
    before = tree(lake)
    with pytest.raises(pipeline.PiplakeError, match="matches no file"):
        ingest(logs, lake, path_pattern="(?P<job>nowhere)")
    assert tree(lake) == before

    ingest(logs, lake, path_pattern=r"/(?<host>pi\d)/")

    assert labels(lake) == [{"host": "pi1"}]


@pytest.mark.parametrize("name", ["a.log", id_path(1)])
def test_one_content_is_two_builds_while_the_pattern_parts_its_paths(logs, lake, tmp_path, name):
    for folder in ("pi1", "pi2", "pi2/copy", "unmatched"):
        put(logs / folder / name, log())
    ingest(logs, lake)
    unparted = contents(lake)
    ingest(logs, tmp_path / "clean", path_pattern=BUILDER)

    summary = ingest(logs, lake, path_pattern=BUILDER)

    assert (sum(summary.files.values()), labels(lake)) == (0, [{"builder": "pi1"}, {"builder": "pi2"}])
    assert (contents(lake), verify(lake)) == (contents(tmp_path / "clean"), [])
    ids = rows(lake, "builds", "path", "log_id")
    ingest(logs, lake, path_pattern=r"/pi(?P<number>\d)/")
    assert rows(lake, "builds", "path", "log_id") == ids
    ingest(logs, lake, path_pattern="")
    assert contents(lake) == unparted


def test_the_same_text_on_a_later_night_is_a_new_build_though_the_first_is_gone(logs, lake):
    first = put(logs / "pi2/a.log", BARE)
    ingest(logs, lake, path_pattern=BUILDER)
    [before] = rows(lake, "builds", "path", "log_id")
    first.unlink()
    put(logs / "pi1/a.log", BARE)

    assert ingest(logs, lake).builds["failure"] == 1
    assert rows(lake, "builds", "path", "log_id")[1] == before


def test_a_cut_copy_that_a_pattern_parts_from_its_log_is_read_as_its_own(logs, lake):
    put(logs / "pi1" / id_path(1), log())
    put(logs / "pi2" / id_path(1), log()[:250])
    ingest(logs, lake)

    ingest(logs, lake, path_pattern=BUILDER)

    assert (rows(lake, "builds", "outcome"), verify(lake)) == ([("incomplete",), ("success",)], [])


def test_a_new_pattern_undoes_the_old_without_the_logs_and_keeps_given_labels(logs, lake, tmp_path):
    file = put(logs / "pi1/linux_armv7l/py39/20240229/pkg1-1.0.log", BARE)
    ingest(logs, lake, path_pattern=FIELDS, labels={"cc": "gcc"})
    ingest(logs, lake, archive="other", path_pattern=FIELDS)
    ingest(logs, tmp_path / "clean", path_pattern=BUILDER, labels={"cc": "gcc"})
    ingest(logs, tmp_path / "clean", archive="other", path_pattern=FIELDS)
    file.unlink()

    assert ingest(logs, lake, path_pattern=BUILDER).relabelled == 1
    assert contents(lake) == contents(tmp_path / "clean")


def test_a_label_marks_what_the_run_reads_and_never_parts_two_logs(logs, lake, capsys):
    put(logs / "a.log", log(1))
    put(logs / "b.log", log(2))
    ingest(logs, lake, labels={"night": "1", "cc": "gcc"})
    put(logs / "copy.log", log(2))

    ingest(logs, lake, labels={"night": "2"})
    ingest(logs, lake, labels={"night": "3"})

    assert labels(lake) == [{"cc": "gcc", "night": "1"}, {"cc": "gcc", "night": "2"}]
    assert capsys.readouterr().err.count("none was new") == 1


def test_labels_outlast_growth_a_touch_a_move_the_farms_table_and_new_rules(logs, lake, tmp_path):
    file = put(logs / "pi1" / id_path(1), BARE[:250])
    ingest(logs, lake, path_pattern=BUILDER, labels={"platform": "linux_armv6l"})
    for _ in range(2):
        put(file, BARE)
        ingest(logs, lake)
    (logs / "pi1").rename(logs / "attic")
    ingest(logs, lake)
    import_builds(put(tmp_path / "b.csv", b"1,pkg1,1.0,7,2025-03-01 10:00:30,00:00:20,f,cp313\n"), lake, "default")
    rule = put(tmp_path / "r.toml", b'[[rule]]\nid = "ours"\nerror_class = "disk_full"\npattern = "No module named"\n')

    assert reclassify(lake, rule, False, 1, lambda *_: None).moved == 1
    assert labels(lake) == [{"builder": "pi1", "platform": "linux_armv6l"}]
    assert rows(lake, "builds", "path", "platform") == [(str(logs / "attic" / id_path(1)), "linux_armv6l")]
    ingest(logs, lake, path_pattern=r"/pi(?P<number>\d)/")
    assert (labels(lake), verify(lake)) == ([{"number": "1", "platform": "linux_armv6l"}], [])
