"""Keys that AWS keeps as they are. The server of test_s3.py tidies them, so these tests bring a small one."""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote
from xml.sax.saxutils import escape

import pytest
from archives import log, rows, tarred

import pipeline
from pipeline.sources.stores import store_of


class S3(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        key, objects = unquote(path).removeprefix("/farm").removeprefix("/"), self.server.objects
        if not key:
            self.answer(200, self.listing(dict(parse_qsl(query))))
        elif key not in objects:
            self.answer(404, b"")
        elif wanted := self.headers["Range"]:
            first, last = map(int, wanted.removeprefix("bytes=").split("-"))
            self.answer(206, objects[key][first : last + 1], f"bytes {first}-{last}/{len(objects[key])}")
        else:
            self.answer(200, objects[key])

    do_HEAD = do_GET

    def listing(self, query):
        prefix, entries = query.get("prefix", ""), set()
        for key, content in self.server.objects.items():
            name, slash, _ = key.removeprefix(prefix).partition(query.get("delimiter", "\0"))
            if key.startswith(prefix):
                entries.add(
                    f"<CommonPrefixes><Prefix>{escape(prefix + name)}/</Prefix></CommonPrefixes>"
                    if slash
                    else f"<Contents><Key>{escape(key)}</Key><Size>{len(content)}</Size>"
                    "<LastModified>2025-03-01T00:00:00.250Z</LastModified></Contents>"
                )
        count = f"<KeyCount>{len(entries)}</KeyCount>"
        return f"<ListBucketResult>{count}{''.join(sorted(entries))}</ListBucketResult>".encode()

    def answer(self, status, body, content_range=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Last-Modified", "Sat, 01 Mar 2025 00:00:00 GMT")
        if content_range:
            self.send_header("Content-Range", content_range)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def objects(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), S3) as server:
        server.objects = {}
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_REGION", "us-east-1")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "piplake")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "for-tests-only")
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.objects
        server.shutdown()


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
