"""What AWS does and the server of test_s3.py does not: odd keys, policies, regions, outages and Glacier."""

import itertools
import os
import random
import threading

import pytest
from archives import log, rows, tarred
from s3_server import Refusal, S3Server
from zipping import zipped

import pipeline
from pipeline.sources import s3_client
from pipeline.sources.stores import store_of

DENIED, SLOW_DOWN, EXPIRED = Refusal(403, "AccessDenied"), Refusal(503, "SlowDown"), Refusal(400, "ExpiredToken")
THREE = {f"logs/{number}/build.log": log(number) for number in range(3)}
PACKAGES = [("pkg0",), ("pkg1",), ("pkg2",)]


def sign_in(file, key):
    file.write_text(f"[default]\naws_access_key_id = {key}\naws_secret_access_key = for-tests-only\n")


@pytest.fixture
def server(monkeypatch, tmp_path):
    sign_in(tmp_path / "keys", "first")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "keys"))
    monkeypatch.setattr(s3_client, "_FIRST_PAUSE_S", 0.001)
    monkeypatch.setattr(s3_client, "_LONGEST_PAUSE_S", 0.02)
    with S3Server() as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        yield server


@pytest.fixture
def objects(server):
    return server.objects


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(s3_client, "PATIENCE_S", 0.2)
    monkeypatch.setattr(s3_client, "SHORT_PATIENCE_S", 0.2)


KEYS = ["/a", "//b", "logs/c", "logs//c", "logs///c", "logs//x/é +%2F", "logs/x//d", "logs/./e", "logs/../f", "logs/."]


@pytest.mark.parametrize("prefix", ["", "logs/", "logs//x/", "logs//c"])
def test_every_key_is_read_once_under_its_own_name(objects, lake, prefix):
    objects.update({key: log(number) for number, key in enumerate(KEYS)} | {"logs/": b"", "logs//": b""})
    expected = sorted((f"s3://farm/{key}", f"pkg{number}") for number, key in enumerate(KEYS) if key.startswith(prefix))

    pipeline.ingest(f"s3://farm/{prefix}", lake, workers=1)
    again = pipeline.ingest(f"s3://farm/{prefix}", lake, workers=1)

    assert rows(lake, "builds", "path", "package") == expected
    assert (again.unchanged, sum(again.files.values())) == (len(expected), 0)
    for path, size, mtime_ns in rows(lake, "logs", "path", "size", "mtime_ns"):
        assert store_of(path).stat(path) == (path, size, mtime_ns, None)


def test_a_bundle_and_a_large_log_under_a_double_slash(objects, lake):
    objects.update({"logs//a.tar": tarred({"1.log": log(1)}), "logs//big": log(2) + b"x\n" * (5 << 20)})

    pipeline.ingest("s3://farm/logs", lake, workers=1, max_log_mib=1)

    assert rows(lake, "logs", "path", "status") == [
        ("s3://farm/logs//a.tar/1.log", "ingested"),
        ("s3://farm/logs//big", "too_large"),
    ]


@pytest.mark.parametrize("prefix", ["logs", "farm//logs"])
@pytest.mark.parametrize(("content", "packages"), [(b"", [("pkg1",)]), (log(2), [("pkg1",), ("pkg2",)])], ids=[0, 1])
def test_an_object_named_as_the_prefix_hides_nothing(objects, lake, prefix, content, packages):
    objects.update({prefix: content, f"{prefix}/1.log": log(1)})

    pipeline.ingest(f"s3://farm/{prefix}/", lake, workers=1)

    assert rows(lake, "builds", "package") == packages


@pytest.mark.parametrize("source", ["s3://farm/logs//nothing", "s3://", "s3:///logs"])
def test_an_odd_prefix_with_nothing_under_it_is_an_error(objects, lake, source):
    with pytest.raises(pipeline.PiplakeError, match="Nothing was written"):
        pipeline.ingest(source, lake, workers=1)


def test_a_log_costs_one_get_and_long_folders_are_listed_to_their_end(server, lake):
    server.objects = {f"logs/{number}.log": log(number) for number in range(7)} | {
        "logs/big": log(9) + b"x" * 9_000_000
    }
    server.page_size = 3

    pipeline.ingest("s3://farm/logs", lake, workers=1)

    asked = [request[:2] for request in server.requests if request.kind != "LIST" and request.key != "logs"]
    assert sorted(asked) == [("GET", key) for key in sorted(server.objects)]
    assert len(rows(lake, "builds", "path")) == 8


@pytest.mark.parametrize("kind", ["LIST", "GET"])
def test_requests_are_under_way_side_by_side(server, lake, kind):
    all_three = threading.Barrier(3, timeout=20)

    def wait_for_the_others(request):
        if request.kind == kind and request.key != "logs/":
            all_three.wait()

    server.objects, server.refuse = THREE, wait_for_the_others

    pipeline.ingest("s3://farm/logs", lake, workers=1)

    assert rows(lake, "builds", "package") == PACKAGES


def test_a_policy_for_one_prefix_will_do(server, lake):
    def policy(request):
        is_unknown = request.kind != "LIST" and request.key not in server.objects
        return DENIED if is_unknown or not request.key.startswith("logs/") else None

    server.objects, server.refuse = THREE | {"private/a.log": log(7)}, policy

    pipeline.ingest("s3://farm/logs", lake, workers=1)

    assert rows(lake, "builds", "package") == PACKAGES
    with pytest.raises(pipeline.PiplakeError, match="does not exist"):
        pipeline.ingest("s3://farm/logs/typo", lake, workers=1)
    with pytest.raises(pipeline.PiplakeError, match="AccessDenied"):
        pipeline.ingest("s3://farm/private", lake, workers=1)


def test_one_object_needs_no_right_to_list(server, lake):
    server.objects, server.refuse = THREE, lambda request: DENIED if request.kind == "LIST" else None

    pipeline.ingest("s3://farm/logs/1/build.log", lake, workers=1)

    assert rows(lake, "builds", "package") == [("pkg1",)]


def test_a_bucket_in_another_region_is_found_once(server, lake):
    moved = Refusal(301, "PermanentRedirect")
    server.objects, server.refuse = THREE, lambda request: None if "/eu-north-1/" in request.signature else moved

    pipeline.ingest("s3://farm/logs", lake, workers=1)

    assert rows(lake, "builds", "package") == PACKAGES
    assert sum("/eu-north-1/" not in request.signature for request in server.requests) == 1


def test_a_public_bucket_needs_no_credentials(server, lake, tmp_path):
    (tmp_path / "keys").unlink()
    server.objects, server.refuse = THREE, lambda request: DENIED if request.key.startswith("private") else None

    pipeline.ingest("s3://farm/logs", lake, workers=1)

    assert rows(lake, "builds", "package") == PACKAGES
    assert not any(request.signature for request in server.requests)
    with pytest.raises(pipeline.PiplakeError, match="no AWS credentials were found"):
        pipeline.ingest("s3://farm/private", lake, workers=1)


@pytest.mark.parametrize("kind", ["LIST", "GET"])
def test_a_long_run_of_503s_is_waited_out(server, lake, kind):
    tries = itertools.count()
    server.objects = THREE
    server.refuse = lambda request: SLOW_DOWN if request.kind == kind and next(tries) < 40 else None

    pipeline.ingest("s3://farm/logs", lake, workers=1)

    assert rows(lake, "logs", "status") == [("ingested",)] * 3


def test_a_token_that_expires_is_replaced_by_the_profiles_new_one(server, lake, tmp_path):
    def expire(request):
        if request.kind == "GET" and "=first/" in request.signature:
            sign_in(tmp_path / f"new{threading.get_ident()}", "second")
            (tmp_path / f"new{threading.get_ident()}").replace(tmp_path / "keys")
            return EXPIRED
        return None

    server.objects, server.refuse = THREE, expire

    pipeline.ingest("s3://farm/logs", lake, workers=1)

    assert rows(lake, "builds", "package") == PACKAGES


@pytest.mark.parametrize("refusal", [SLOW_DOWN, EXPIRED, Refusal(403, "AllAccessDisabled")], ids=lambda each: each.code)
@pytest.mark.parametrize("closed", ["logs/1/", "logs/1/build.log", "logs/a.tar"])
def test_a_store_that_stays_closed_ends_the_run_and_sets_nothing_aside(server, lake, impatient, refusal, closed):
    server.objects = THREE | {"logs/a.tar": tarred({"3.log": log(3)})}
    pipeline.ingest("s3://farm/logs/0", lake, workers=1)
    server.refuse = lambda request: refusal if request.key == closed else None

    with pytest.raises(pipeline.PiplakeError, match=refusal.code) as caught:
        pipeline.ingest("s3://farm/logs", lake, workers=1)

    assert caught.value.exit_status == 1
    assert set(rows(lake, "logs", "status")) == {("ingested",)}
    server.refuse = lambda request: None
    pipeline.ingest("s3://farm/logs", lake, workers=1)
    assert rows(lake, "builds", "package") == [*PACKAGES, ("pkg3",)]


def test_an_address_where_nothing_answers_is_an_error_without_its_password(lake, impatient, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", os.environ["AWS_ENDPOINT_URL"].replace("//", "//me:hunter@"))

    with pytest.raises(pipeline.PiplakeError, match="Could not connect") as caught:
        pipeline.ingest("s3://farm/logs", lake, workers=1)

    assert "hunter" not in str(caught.value)
    assert not lake.exists()


@pytest.mark.parametrize(
    ("refusal", "reason"),
    [
        (Refusal(403, "InvalidObjectState", "<StorageClass>DEEP_ARCHIVE</StorageClass>"), "in Glacier (DEEP_ARCHIVE)"),
        (DENIED, "AccessDenied"),
    ],
)
def test_a_closed_object_is_set_aside_by_name_until_it_is_open(server, lake, refusal, reason):
    server.objects, server.refuse = THREE, lambda request: refusal if request.key == "logs/1/build.log" else None

    pipeline.ingest("s3://farm/logs", lake, workers=1)

    [(status, why)] = [row for row in rows(lake, "logs", "status", "reason") if row[1]]
    assert (status, reason in why) == ("unreadable", True)
    server.refuse = lambda request: None
    pipeline.ingest("s3://farm/logs", lake, workers=1)
    assert rows(lake, "builds", "package") == PACKAGES


@pytest.mark.parametrize("pack", [tarred, zipped, lambda members: members["2.log"]], ids=["tar", "zip", "log"])
def test_an_answer_that_breaks_off_is_asked_for_again(server, lake, pack):
    server.objects = {"a": pack({"noise": random.Random(0).randbytes(9_000_000), "2.log": log(2)})}
    server.broken_answers = 5

    pipeline.ingest("s3://farm", lake, workers=1)

    assert rows(lake, "builds", "package") == [("pkg2",)]


@pytest.mark.parametrize("region", ["us-east-1", "eu-north-1", None], ids=["home", "moved", "public"])
def test_later_gets_take_the_shortcut_and_never_a_part_for_the_whole(server, tmp_path, region):
    if region:
        moved = Refusal(301, "PermanentRedirect")
        server.refuse = lambda request: None if f"/{region}/" in request.signature else moved
    else:
        (tmp_path / "keys").unlink()
    server.objects = {key: log(number) for number, key in enumerate(KEYS)}
    client = s3_client.S3Client(server.url, "us-east-1")
    client.small_object("", "farm", "logs/c")

    assert {key: client._shortcut.get("farm", key) for key in KEYS} == server.objects
    server.broken_answers = 2
    assert client.small_object("", "farm", "/a") == log(0)
    with pytest.raises(FileNotFoundError):
        client.small_object("", "farm", "gone")
    server.objects["logs/c"] = bytes(9_000_000)
    client.small_object("", "farm", "/a")
    assert client.small_object("", "farm", "logs/c") is None


def test_an_object_that_is_replaced_while_it_is_read_is_not_mixed(server):
    server.objects = {"a": bytes(9_000_000)}

    with store_of("s3://farm/a").open("s3://farm/a") as opened:
        server.objects = {"a": b"x" * 9_000_000}
        opened.seek(8_900_000)
        with pytest.raises(OSError, match="PreconditionFailed"):
            opened.read()
