"""Whole logs of each tool and in each wrapper, beside their labels."""

import json
from functools import cache

import pytest
from archives import REPOSITORY, table

import pipeline

FIXTURES = REPOSITORY / "tests/fixtures"
FOLDERS = ("tools", "wrapped", "cases")
LABELS = {
    f"{folder}/{label['file']}": label
    for folder in FOLDERS
    for label in map(json.loads, (FIXTURES / folder / "labels.jsonl").read_text().splitlines())
}
ONE_FAULT = [path for path, label in LABELS.items() if "failed" not in label]


@pytest.fixture(scope="module")
def rows_of(tmp_path_factory):
    lake = tmp_path_factory.mktemp("tools") / "lake"
    pipeline.ingest([FIXTURES / folder / "logs" for folder in FOLDERS], lake)
    builds = table(lake, "builds").sort("run")
    return cache(lambda path: builds.filter(path=str((FIXTURES / path).resolve())).to_dicts())


@pytest.mark.parametrize("path", ONE_FAULT)
def test_a_log_gives_what_its_label_says(rows_of, path):
    label, rows = LABELS[path], rows_of(path)
    if label["outcome"] is None:
        assert rows == []
        return
    # Of a log with several commands, the label is about the last that failed.
    (row,) = [row for row in rows if row["outcome"] == "failure"][-1:] if "runs" in label else rows

    expected = {name: label[name] for name in ("outcome", "package", "version", "python", "tool") if name in label}
    if row["python"] is None and not label.get("python_in_log", True):
        expected.pop("python", None)
    assert {name: row[name] for name in expected} == expected
    if classes := label.get("error_class"):
        assert row["error_class"] in classes
        if label.get("subject") and row["error_class"] == classes[0]:
            assert row["subject"].lower() == label["subject"].lower()


@pytest.mark.parametrize("path", sorted(LABELS.keys() - ONE_FAULT))
def test_each_package_that_fails_in_one_command_gets_its_own_cause(rows_of, path):
    causes = {row["package"]: row["error_class"] for row in rows_of(path) if row["outcome"] == "failure"}
    allowed = {failed["package"]: failed["error_class"] for failed in LABELS[path]["failed"]}

    assert causes.keys() == allowed.keys()
    assert all(causes[package] in allowed[package] for package in causes), causes


@pytest.mark.parametrize("path", [path for path in LABELS if path.startswith("wrapped/")][::4])
def test_explain_and_ingest_agree(rows_of, path):
    columns = ("package", "outcome", "error_class", "subject", "evidence_line", "confidence")
    explained = [row for row in pipeline.explain(FIXTURES / path) if row["tool"]]

    assert [[row[name] for name in columns] for row in explained] == [
        [row[name] for name in columns] for row in rows_of(path)
    ]
