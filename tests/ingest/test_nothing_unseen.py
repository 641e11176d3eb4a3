"""What ingest says and stores when a log lacks a build or a date, and what it must not store."""

import json
import os
from datetime import UTC, date, datetime

import pandas as pd
import pytest
from archives import log, put, rows, table, undated
from view_rows import piplake

import pipeline
from pipeline.ingest.import_builds import import_builds

FAILED_JOB = b"""Step 1/2 : FROM alpine:3.19
 ---> 05455a08881e
Step 2/2 : RUN make docs
 ---> Running in 4f2a9c1d7e3b
/bin/sh: make: not found
The command '/bin/sh -c make docs' returned a non-zero code: 127
"""


def ingest(*arguments, **options):
    return pipeline.ingest(*arguments, workers=1, **options)


def test_a_job_that_fails_outside_any_build_is_ingested_and_counted(logs, lake):
    put(logs / "job.log", FAILED_JOB)
    put(logs / "pip.log", log(fails=True))

    done = piplake("ingest", logs, "--lake", lake, "--strict")

    assert (done.returncode, done.stdout.splitlines()[2][:47]) == (0, "Jobs:   1 job failed outside any Python build. ")
    assert rows(lake, "logs", "status", "outcome", "build_count") == [("ingested", "failure", n) for n in (0, 1)]
    assert ingest(logs, lake).failed_outside_builds == 0


def test_strict_fails_when_not_one_file_was_a_log(logs, lake):
    put(logs / "index.html", b"<html>502 Bad Gateway</html>")

    done = piplake("ingest", logs, "--lake", lake, "--strict", "--json")

    assert (done.returncode, json.loads(done.stdout)["files"]["not_a_log"]) == (3, 1)
    assert "not one was a log" in done.stderr


def test_standard_input_is_refused_with_what_to_do_instead(lake):
    with pytest.raises(pipeline.PiplakeError, match="piplake explain -"):
        ingest("-", lake)
    assert not lake.exists()


def test_the_files_day_is_a_builds_date_only_when_asked_and_that_is_remembered(logs, lake):
    def arrive(number, day):
        file = put(logs / f"{number}.log", undated(log(number)))
        os.utime(file, (moment := datetime(2025, 4, day, 23, 30, tzinfo=UTC).timestamp(), moment))

    def days():
        return [day for _, day in rows(lake, "builds", "package", "date")]

    put(logs / "dated.log", log(1))
    arrive(2, 5)
    ingest(logs, lake)
    assert days() == [date(2025, 3, 1), None]

    ingest(logs, lake, date_from_file=True)
    arrive(3, 6)
    (logs / "2.log").touch()
    ingest(logs, lake)
    assert days() == [date(2025, 3, 1), date(2025, 4, 5), date(2025, 4, 6)]

    ingest(logs, lake, date_from_file=False)
    assert days() == [date(2025, 3, 1), None, None]


def test_pandas_keeps_the_ids_beside_a_null(logs, lake):
    put(logs / "a.log", log())
    put(logs / "notes.txt", b"not a log")
    ingest(logs, lake)

    ids = pd.read_parquet(lake / "logs")["log_id"]

    assert (str(ids.dtype), ids.dropna().tolist()) == ("Int64", table(lake, "builds")["log_id"].to_list())


def test_credentials_in_labels_and_in_the_farms_table_are_not_stored(logs, lake, tmp_path):
    put(logs / "a.log", log())
    csv = b"path,status,API Token,index\nlogs/a.log,ok,swordFish,https://ci:swordFish@index.example/simple\n"

    ingest(logs, lake, labels={"db_password": "swordFish"})
    import_builds(put(tmp_path / "results.csv", csv), lake, "default")

    assert table(lake, "builds")["labels"].to_list() == [
        {"api token": "****", "db_password": "****", "index": "https://ci:****@index.example/simple"}
    ]
    assert "swordFish" not in repr([table(lake, name).rows() for name in ("logs", "builds", "farm_builds")])
