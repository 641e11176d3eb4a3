"""A lake gains what a later release can read."""

import tarfile
from datetime import date, datetime

import polars as pl
import pytest
from archives import REPOSITORY, contents, log, put, rows, table, tarred

import pipeline
from pipeline.batch import Analysis
from pipeline.ingest import plan, reading, reclassify, writing
from pipeline.ingest.import_builds import import_builds
from pipeline.lake.verify import verify
from pipeline.lake.writer import open_writer
from pipeline.schema import UNDATED

RULE = "[[rule]]\nid = 'ours'\nerror_class = 'disk_full'\npattern = \"No module named 'numpy'\"\n"


def ingest(*arguments, **options):
    return pipeline.ingest(*arguments, workers=1, **options)


def reclassified(lake, rules=None, dry_run=False):
    return reclassify.reclassify(lake, rules, dry_run, 1, lambda *_: None)


def ingest_with_a_poor_reader(logs, lake):
    """It sees only a log's first run, and nothing of pkg2."""
    analyse = reading.analyse

    def poorly(*arguments):
        found = analyse(*arguments)
        seen = found.builds.filter(pl.col("package") != "pkg2", run=1)
        details = (frame.join(seen, on=["log", "run"], how="semi", maintain_order="left") for frame in found[:3])
        return Analysis(*details, found.jobs.join(seen, on="log", how="semi"))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "analyse", poorly)
        for module in (plan, reading, writing):
            patch.setattr(module, "READER_ID", "0-poor")
        ingest(logs, lake)


def test_ingest_reads_what_was_set_aside_and_reclassify_the_rest(logs, lake, tmp_path):
    put(logs / "two runs.log", log(1) + log(3, fails=True))
    put(logs / "unknown.log", log(2))
    put(logs / "notes.txt", b"not a log")
    put(logs / "old.tar", tarred({"known.log": log(4), "unknown.log": log(2, "2024-01-01")}))
    ingest(logs, tmp_path / "clean")
    ingest_with_a_poor_reader(logs, lake)

    files = ingest(logs, lake).files
    assert (files["ingested"], files["not_a_log"], table(lake, "builds").height) == (2, 1, 4)
    planned, summary = reclassified(lake, dry_run=True), reclassified(lake)

    assert [(move["from"], move["to"]) for move in summary.moves] == [("no_build", "missing_module")]
    assert planned.moves == summary.moves
    assert (contents(lake), verify(lake)) == (contents(tmp_path / "clean"), [])
    assert (sum(ingest(logs, lake).files.values()), reclassified(lake).builds) == (0, 0)


def test_the_released_lake_ends_as_a_new_one_would_be(tmp_path):
    with tarfile.open(REPOSITORY / "tests/fixtures/lake-format-1.tar.gz") as fixture:
        fixture.extractall(tmp_path, filter="data")
    logs, lake, clean = (tmp_path / name for name in ("logs", "lake", "clean"))
    ingest(logs, clean, rules=tmp_path / "rules.toml")
    import_builds(tmp_path / "builds.csv", clean, "default")

    ingest(logs, lake)

    assert (reclassified(lake).builds, verify(lake)) == (5, [])
    details = ("builds", "events", "requirements")
    assert contents(lake, tables=details) == contents(clean, tables=details)


@pytest.mark.parametrize("one_log_is_gone", [False, True])
def test_an_acknowledgement_follows_its_builds_to_their_new_signature(logs, lake, tmp_path, one_log_is_gone):
    files = [put(logs / f"{number}.log", log(number, fails=True)) for number in (1, 2)]
    ingest(logs, lake)
    [old] = set(table(lake, "builds")["signature"])
    known = {"note": "ours", "url": None, "until": date(2030, 1, 1), "acknowledged_at": datetime(2025, 3, 2)}
    with open_writer(lake, "ack") as writer:
        writer.append("acknowledgements", pl.DataFrame([known | {"signature": old, "month": UNDATED}]))
        writer.commit()
    if one_log_is_gone:
        files[0].unlink()

    reclassified(lake, put(tmp_path / "ours.toml", RULE.encode()))

    signatures = sorted(set(table(lake, "builds")["signature"]))
    assert (old in signatures, len(signatures)) == (one_log_is_gone, 1 + one_log_is_gone)
    assert rows(lake, "acknowledgements", "signature", *known) == [(each, *known.values()) for each in signatures]
