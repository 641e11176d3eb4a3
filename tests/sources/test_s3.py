"""Against a real server: `.ci/with_s3.py` starts one, and PIPLAKE_TEST_S3 gives its address."""

import os
import secrets

import pytest
from archives import SAMPLE, contents, id_path, log, rows, tarred
from pyarrow import fs
from questions import ask
from view_rows import piplake

import pipeline
from pipeline.sources.s3_client import S3Client

ENDPOINT = os.environ.get("PIPLAKE_TEST_S3")
SETTINGS = {
    "AWS_ENDPOINT_URL": ENDPOINT,
    "AWS_REGION": "us-east-1",
    "AWS_ACCESS_KEY_ID": "piplake",
    "AWS_SECRET_ACCESS_KEY": "for-tests-only",
}

pytestmark = pytest.mark.skipif(not ENDPOINT, reason="no S3 server: see .ci/with_s3.py, and set PIPLAKE_TEST_S3")


class Bucket:
    def __init__(self):
        self.name = f"farm-{secrets.token_hex(4)}"
        self.url = f"s3://{self.name}"
        self.s3 = fs.S3FileSystem(endpoint_override=ENDPOINT, region="us-east-1", allow_bucket_creation=True)
        self.s3.create_dir(self.name)

    def put(self, key, content):
        with self.s3.open_output_stream(f"{self.name}/{key}", compression=None) as stream:
            stream.write(content)


@pytest.fixture
def bucket(monkeypatch):
    for name, value in SETTINGS.items():
        monkeypatch.setenv(name, value)
    return Bucket()


def test_a_prefix_gives_the_rows_of_the_same_files_on_disk(bucket, lake, tmp_path):
    for path in SAMPLE.rglob("*.gz"):
        bucket.put(f"farm/{path.relative_to(SAMPLE)}", path.read_bytes())
    bucket.put("farm-two/pip.log", log())

    pipeline.ingest(f"{bucket.url}/farm/", lake, workers=2)
    pipeline.ingest(SAMPLE, tmp_path / "local")

    assert contents(lake, ["path", "mtime_ns"]) == contents(tmp_path / "local", ["path", "mtime_ns"])
    assert sum(pipeline.ingest(f"{bucket.url}/farm", lake, workers=1).files.values()) == 0


def test_the_server_accepts_the_shortcuts_signature_for_odd_keys(bucket):
    keys = ["a.log", "it's é +%2F=&~(1).log", "day 1/b:c,d.log"]
    for key in keys:
        bucket.put(key, key.encode())
    client = S3Client(ENDPOINT, "us-east-1")
    client.small_object("", bucket.name, "a.log")

    assert [client._shortcut.get(bucket.name, key) for key in keys] == [key.encode() for key in keys]


def test_bundles_grown_logs_and_bad_objects(bucket, lake):
    bucket.put("it's a *.tar", tarred({id_path(1): log(1)}))
    bucket.put("pip.log", log(2)[:250])
    bucket.put("cut.gz", b"\x1f\x8b\x08")
    bucket.put("empty", b"")
    pipeline.ingest(bucket.url, lake, workers=1)
    bucket.put("pip.log", log(2))

    pipeline.ingest([bucket.url, f"{bucket.url}/pip.log"], lake, workers=1)

    assert rows(lake, "builds", "package", "outcome") == [("pkg1", "success"), ("pkg2", "success")]
    assert rows(lake, "logs", "status") == [("ingested",), ("ingested",), ("not_a_log",), ("unreadable",)]


@pytest.mark.parametrize(
    ("prefix", "settings", "message"),
    [("nothing", {}, "does not exist"), ("pip.log", {"AWS_SECRET_ACCESS_KEY": "wrong"}, "SignatureDoesNotMatch")],
)
def test_a_missing_prefix_or_a_wrong_key_is_a_short_error(bucket, lake, prefix, settings, message):
    bucket.put("pip.log", log())

    done = piplake("ingest", f"{bucket.url}/{prefix}", "--lake", lake, env=os.environ | settings)

    assert (done.returncode, lake.exists()) == (1, False)
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_show_and_grep_read_a_log_from_its_bucket(bucket, lake):
    bucket.put("a.log", log(1, fails=True))
    bucket.put("night.tar", tarred({"b.log": log(2, fails=True)}))
    pipeline.ingest([bucket.url], lake, workers=1)

    assert ask(lake, "show", f"{bucket.url}/a.log", "--log").raw == log(1, fails=True)
    assert ask(lake, "show", "pkg2", "--log").raw == log(2, fails=True)
    assert ask(lake, "grep", "numpy", "-l").out.split() == [f"{bucket.url}/a.log", f"{bucket.url}/night.tar/b.log"]

    bucket.s3.delete_file(f"{bucket.name}/a.log")
    assert "a.log is gone" in ask(lake, "show", "pkg1", "--log").err
