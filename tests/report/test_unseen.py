"""What has no date, no build or no mask still reaches a person, and safely."""

import json
from datetime import UTC, date, datetime, timedelta

import pytest
from questions import ask, farm, farm_log
from view_rows import FIRST_DAY, batch, built, database, failed, morning_of, write_lake

from pipeline.investigate import account
from pipeline.investigate.show import as_text
from pipeline.query.rows import OpenLake
from pipeline.report import figures, formats
from pipeline.report.alerts import incidents
from pipeline.report.morning import Morning

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def file_of(log_id, day=0, **columns):
    written = int((FIRST_DAY + timedelta(days=day)).replace(tzinfo=UTC).timestamp()) * 10**9
    file = {"log_id": log_id, "archive": "default", "path": f"/logs/{log_id}.log", "mtime_ns": written}
    return file | {"status": "ingested", **columns}


def test_a_build_with_no_date_is_judged_on_its_file_s_day(lake):
    builds = batch(200, 0, name="old", day=-1) + batch(40, 40, "disk_full", "full", day=None)
    write_lake(lake, builds, logs=[file_of(number) for number in range(201, 241)])

    check, status = ask(lake, "check"), ask(lake, "status")

    assert check.status == 4 and "disk_full hit 40 builds" in check.out
    assert "Newest build:  2025-03-01 12:00" in status.out
    for out in (check.out, status.out, ask(lake, "report", "--format", "text").out):
        assert "40 builds with no date" in " ".join(out.split()) and "file's day" in " ".join(out.split())
    shown = json.loads(ask(lake, "show", "full", "--json").out)
    assert (shown["state"], shown["first_day"]) == ("new", "2025-03-01")
    assert "piplake_day_undated_builds 40\n" in ask(lake, "metrics").out
    assert ask(lake, "sql", "--format", "tsv", "SELECT count(date) FROM builds").out == "200\n"


@pytest.mark.parametrize(("builds", "jobs"), [([], 3), ([failed(), built("a==1")], 2)])
def test_jobs_that_failed_outside_a_build_are_counted(lake, builds, jobs):
    logs = [file_of(number, outcome="failure", failed_step="npm test") for number in (1, 2, 3)]
    write_lake(lake, builds, logs=[*logs, file_of(4, outcome="success")])

    report = ask(lake, "report", "--format", "text").out

    assert f"{jobs} jobs failed outside any Python build" in report and f"npm test: {jobs} jobs" in report
    assert "failed step: npm test" in ask(lake, "show", "/logs/3.log").out
    assert "The job succeeded" in ask(lake, "show", "/logs/4.log").out


def test_a_job_is_told_only_where_its_builds_do_not_tell():
    log = {"outcome": "failure", "failed_step": "npm test"}

    assert list(account.job(log, [built()])) == ["1 job failed outside any Python build.", "  failed step: npm test"]
    assert list(account.job(log, [failed()])) == []


def test_the_extension_chooses_the_report_s_format(lake, tmp_path):
    write_lake(lake, [built()])
    for name, options in (("r.md", []), ("r.JSON", []), ("r.txt", ["--format", "html"])):
        ask(lake, "report", "--out", tmp_path / name, *options)

    assert (tmp_path / "r.md").read_text().startswith("# Build report")
    assert json.loads((tmp_path / "r.JSON").read_text())["date"] == "2025-03-01"
    assert (tmp_path / "r.txt").read_text().startswith("<!doctype html>")


def test_an_acknowledged_full_disk_does_not_silence_the_next():
    def nights(*full):
        return [
            build | {"ingest_id": night}
            for night in range(12)
            for build in batch(100, 30 * (night in full), "disk_full", "full", name=f"n{night}-", day=night)
        ]

    tables = {
        "ingests": [{"ingest_id": night, "started_at": datetime(2026, 1, 1 + night)} for night in range(12)],
        "acknowledgements": [{"signature": "full", "acknowledged_at": datetime(2026, 1, 8, 9)}],
    }

    def spikes(*full):
        return [it.summary["last_day"].day - 1 for it in incidents(morning_of(database(nights(*full), **tables)))]

    assert spikes(7, 8, 10, 11) == spikes(7, 8) == []
    assert spikes(7, 11) == [11]
    assert database(nights(7), **tables).sql("SELECT expired FROM known_issues").fetchall() == [(True,)]
    undated = [build | {"started_at": None, "date": None, "file_date": build["date"]} for build in nights(7)]
    assert database(undated, **tables).sql("SELECT expired FROM known_issues").fetchall() == [(True,)]


def test_an_end_date_in_the_past_is_refused(lake):
    write_lake(lake, [failed(signature="abc123")])

    assert ask(lake, "ack", "abc123", "--until", "yesterday").status == 2
    assert (
        f"abc123 (1 failure of compile_error), until {date.today()}" in ask(lake, "ack", "ab", "--until", "today").out
    )


def test_what_is_read_from_an_older_lake_is_masked():
    line = f"fatal: cannot reach https://me:{TOKEN}@git.example/x"
    builds = [failed(error_class="unclassified", evidence=line, excerpt=line, signature="s", month="2025-03")]
    lake = OpenLake(database([builds[0] | {"labels": {"API_TOKEN": "hunter2hunter2"}}]), None, is_masked=False)

    report = formats.report(figures.gather(Morning(lake)), "json")
    shown = "\n".join(as_text(lake, lake.rows("FROM builds")[0]))

    for text in (report, shown):
        assert "git.example" in text and TOKEN not in text and "hunter2" not in text


def test_lines_that_are_read_from_a_log_again_are_masked(tmp_path):
    says = f"fetching with GITHUB_TOKEN={TOKEN}\ncompiling b.c"
    stopped = farm_log("other==1.0", says=says).partition(b"b.c")[0]
    lake = farm(tmp_path, farm_log(), farm_log("demo==1.1", "stage 2 gave 7", day=2, says=says), stopped)

    for out in (ask(lake, "diff", 2).out, ask(lake, "show", 3).out, ask(None, "explain", "-", stdin=stopped).out):
        assert "GITHUB_TOKEN=****" in out and TOKEN[8:] not in out
