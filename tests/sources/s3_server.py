"""A small S3 with the one bucket `farm`. Unlike SeaweedFS it keeps odd keys as they are, and can be made to misbehave.

`python s3_server.py FOLDER DELAY_S` serves a folder for benchmarks/reading.py, and prints its address.
"""

import sys
import threading
import time
import zlib
from bisect import bisect_left
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote
from xml.sax.saxutils import escape


class Request(NamedTuple):
    kind: str  # LIST, GET or HEAD
    key: str  # or the prefix
    signature: str


class Refusal(NamedTuple):
    status: int
    code: str
    more: str = ""  # XML


class S3Server(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.objects, self.requests = {}, []
        self.page_size = 1000
        self.refuse = lambda request: None
        self.broken_answers = 0  # so many objects break off half way

    def keys_from(self, start):
        keys = sorted(self.objects)
        return keys[bisect_left(keys, start) :]

    def handle_error(self, *details):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(*details)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        path, _, query = self.path.partition("?")
        bucket, _, key = unquote(path)[1:].partition("/")
        query, objects = dict(parse_qsl(query)), self.server.objects
        kind = "LIST" if self.command == "GET" and not key else self.command
        request = Request(kind, key or query.get("prefix", ""), self.headers.get("Authorization", ""))
        self.server.requests.append(request)
        if refusal := self.server.refuse(request) or (bucket != "farm" and Refusal(404, "NoSuchBucket")):
            self.refuse(refusal)
        elif not key:
            self.answer(200, self.listing(query))
        elif key not in objects:
            self.refuse(Refusal(404, "NoSuchKey"))
        else:
            self.send_object(objects[key])

    do_HEAD = do_GET

    def send_object(self, content):
        tag = f'"{zlib.crc32(content)}"'
        if self.headers.get("If-Match", tag) != tag:
            self.refuse(Refusal(412, "PreconditionFailed"))
        elif wanted := self.headers["Range"]:
            first, last = map(int, wanted.removeprefix("bytes=").split("-"))
            part = {"ETag": tag, "Content-Range": f"bytes {first}-{last}/{len(content)}"}
            self.answer(206, content[first : last + 1], part)
        else:
            self.answer(200, content, {"ETag": tag})

    def listing(self, query):
        prefix, most = query.get("prefix", ""), min(int(query.get("max-keys", 1000)), self.server.page_size)
        entries = {}
        for key in takewhile(lambda key: key.startswith(prefix), self.server.keys_from(prefix)):
            name, slash, _ = key.removeprefix(prefix).partition(query.get("delimiter", "\0"))
            entries[name + slash] = (
                f"<CommonPrefixes><Prefix>{escape(prefix + name)}/</Prefix></CommonPrefixes>"
                if slash
                else f"<Contents><Key>{escape(key)}</Key><Size>{len(self.server.objects[key])}</Size>"
                "<LastModified>2025-03-01T00:00:00.250Z</LastModified></Contents>"
            )
        start = int(query.get("continuation-token", 0))
        page = list(islice(entries.values(), start, start + most))
        more = f"<IsTruncated>true</IsTruncated><NextContinuationToken>{start + most}</NextContinuationToken>"
        end = more if start + most < len(entries) else "<IsTruncated>false</IsTruncated>"
        return f"<ListBucketResult><KeyCount>{len(page)}</KeyCount>{end}{''.join(page)}</ListBucketResult>".encode()

    def refuse(self, refusal):
        status, code, more = refusal
        region = {"x-amz-bucket-region": "eu-north-1"} if status == 301 else {}
        self.answer(status, f"<Error><Code>{code}</Code><Message>Refused.</Message>{more}</Error>".encode(), region)

    def answer(self, status, body, headers=None):
        headers = {"Content-Length": len(body), "Last-Modified": "Sat, 01 Mar 2025 00:00:00 GMT", **(headers or {})}
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            if "ETag" in headers and self.server.broken_answers:
                self.server.broken_answers -= 1
                body, self.close_connection = body[: len(body) // 2], True
            self.wfile.write(body)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    folder, delay_s = Path(sys.argv[1]), float(sys.argv[2])
    with S3Server() as server:
        files = (path for path in folder.rglob("*") if path.is_file())
        server.objects = dict(sorted((f"logs/{path.relative_to(folder)}", path.read_bytes()) for path in files))
        server.refuse = lambda request: time.sleep(delay_s)
        print(server.url, flush=True)
        sys.stdin.read()  # until the benchmark ends
