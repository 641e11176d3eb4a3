"""piplake explain, as a process."""

import gzip
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from piplogs import failed_build, good_build

import pipeline
from pipeline.errors import PiplakeError
from pipeline.investigate import explain as job
from pipeline.investigate import given

LOG = failed_build("a.c:1:10: fatal error: sql.h: No such file or directory\nretitled \x07\u202e").encode()


def explain(*arguments, stdin=b""):
    command = [Path(sys.executable).with_name("piplake"), "explain", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, check=False)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def test_a_pipe_is_explained_with_evidence_and_a_hint():
    status, out, _ = explain("-", stdin=LOG)

    assert status == 0
    assert out.startswith("demo 1.0 on Python 3.11: failure\n  cause:       missing_header (sql.h)\n")
    assert "Install the development package" in out
    assert "\n>   a.c:1:10: fatal error" in out
    assert "retitled \\x07\\u202e" in out


def test_json_has_a_row_for_each_run_under_a_users_rules(tmp_path):
    (tmp_path / "log").write_bytes(gzip.compress(LOG + good_build().encode()))
    (tmp_path / "mine.toml").write_text("[[rule]]\nid = 'mine'\nerror_class = 'setup_error'\npattern = 'retitled'")

    _, out, _ = explain(tmp_path / "log", "--json", "--rules", tmp_path / "mine.toml")

    rows = [(row["run"], row["outcome"], row["rule_id"], row["date"]) for row in json.loads(out)]
    assert rows == [(1, "failure", "mine", "2025-03-01"), (2, "success", None, "2025-03-01")]


@pytest.mark.parametrize(
    ("text", "error_class", "subject"),
    [
        ("fatal error: ffi.h: No such file or directory", "missing_header", "ffi.h"),
        ("/usr/bin/ld: cannot find -lpq\ncollect2: error: ld returned 1 exit status\n", "missing_library", "pq"),
        ("Traceback (most recent call last):\n  File \"build.py\", line 1\nKeyError: 'a'\n", "setup_error", "KeyError"),
    ],
)
def test_a_bare_error_is_explained(text, error_class, subject):
    status, out, _ = explain("-", "--json", "--strict", stdin=text.encode())

    rows = [(row["tool"], row["outcome"], row["error_class"], row["subject"]) for row in json.loads(out)]
    assert (status, rows) == (0, [(None, "failure", error_class, subject)])
    assert f"{error_class} ({subject})" in explain("-", stdin=text.encode())[1]


@pytest.mark.parametrize(
    "text", [b"", b"Dear all,\nthe build is not ready.\n", b"<html>\nfatal error: a.h: No such file or directory\n"]
)
def test_finding_nothing_is_a_failure_only_if_strict(text):
    assert [explain("-", *flags, stdin=text)[:2] for flags in ([], ["--strict"])] == [(0, ""), (1, "")]


def test_a_lakes_rules_are_used_and_the_apt_package_is_named(tmp_path):
    (tmp_path / "log").write_bytes(LOG)
    (tmp_path / "mine.toml").write_text("[[rule]]\nid = 'mine'\nerror_class = 'setup_error'\npattern = 'retitled'")
    pipeline.ingest(tmp_path / "log", tmp_path / "lake", rules=tmp_path / "mine.toml")

    assert "rule:        mine\n" in explain(tmp_path / "log", "--lake", tmp_path / "lake")[1]
    assert "apt install unixodbc-dev\n" in explain(tmp_path / "log")[1]


def test_another_file_is_called_what_it_is():
    assert explain("-", "--json", stdin=b"<html>") == (0, "[]\n", "standard input: nothing to explain (HTML page)\n")


@pytest.mark.parametrize(
    ("content", "complaint"),
    [(None, "cannot read"), (gzip.compress(LOG)[:-20], "cut short"), (gzip.compress(LOG * 9), "more than 256 MiB")],
    ids=["absent", "cut", "large"],
)
def test_a_file_that_cannot_be_read_is_refused(tmp_path, monkeypatch, content, complaint):
    monkeypatch.setattr(given, "LARGEST_LOG", 2 * len(LOG))
    if content:
        (tmp_path / "log").write_bytes(content)

    with pytest.raises(PiplakeError, match=complaint):
        job.explain(tmp_path / "log")


def test_many_files_folders_and_bundles_are_each_explained_as_if_alone(tmp_path):
    cut = good_build().encode()[:400]
    (tmp_path / "logs/deep/.git").mkdir(parents=True)
    (tmp_path / "logs/loop").symlink_to(tmp_path / "logs")
    files = {"a.log": LOG, "deep/b.log.gz": gzip.compress(cut), "deep/.git/c.log": LOG, "notes.txt": b"Dear all"}
    for name, content in files.items():
        (tmp_path / "logs" / name).write_bytes(content)
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as bundle:
        bundle.writestr("job.txt", good_build())
    call = [tmp_path / "logs", tmp_path / "absent.log", tmp_path / "run.zip"]

    status, out, errors = explain(*call)

    assert status == 1 and "cannot read" in errors and "notes.txt: nothing to explain" in errors
    assert f"b.log.gz <==\n{explain('-', stdin=cut)[1]}" in out
    assert out.endswith("3 builds in 3 logs: 1 failure, 1 incomplete, 1 success\n")
    paths = [row["path"] for row in json.loads(explain(*call, "--json")[1])]
    assert paths == [f"{tmp_path}/{name}" for name in ("logs/a.log", "logs/deep/b.log.gz", "run.zip/job.txt")]
