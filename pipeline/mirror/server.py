"""Asks a piwheels web server for one log at a time, politely, and hands over whole logs only."""

import gzip
import io
import re
import time
import zlib
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from importlib.metadata import version

import httpx

from pipeline.errors import PiplakeError, UsageError
from pipeline.secrets import masked_text

BACK_OFF_S = (2.0, 4.0, 8.0)
LARGEST_DOWNLOAD = 256 << 20
_LONGEST_RETRY_AFTER_S = 600
_LONGEST_DOWNLOAD_S = 600
_SILENCE_S = 30
_GZIP_MAGIC = b"\x1f\x8b"
_WEB_PAGE = re.compile(rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:!doctype|html|head|body|\?xml|!--)")


class HalfWrittenError(Exception):
    """The server's own copy is empty or cut: piwheels writes a log in place."""


class LogError(Exception):
    """This log could not be had, though others may."""


class ServerError(PiplakeError):
    """Asking for further logs is useless or unwelcome."""


class _PassingError(LogError):
    """Worth another attempt."""


def log_path(build_id: int) -> str:
    digits = f"{build_id:012d}"
    return f"logs/{digits[:4]}/{digits[4:8]}/{digits[8:]}.txt.gz"


class LogServer:
    def __init__(self, base_url: str, rate: float, warn: Callable[[str], None]) -> None:
        try:
            url = httpx.URL(base_url)
        except httpx.InvalidURL:
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host or url.query or (url.port or 0) > 65535:
            raise UsageError("--base-url must be the http:// or https:// address of the folder that holds logs/")
        self._client = httpx.Client(
            base_url=url,
            # Unless gzip is accepted, the server unpacks the file, and the checksum that proves it whole is lost.
            headers={"User-Agent": f"piplake/{version('piplake')} (build log mirror)", "Accept-Encoding": "gzip"},
            timeout=_SILENCE_S,
            follow_redirects=True,
        )
        self._host = url.netloc.decode()
        self._interval_s = 1 / rate
        self._not_before = 0.0
        self._warn = warn

    def close(self) -> None:
        self._client.close()

    def get(self, build_id: int) -> bytes | None:
        """The log as a whole gzip file, or None if the server has none."""
        pauses = iter(BACK_OFF_S)
        while True:
            try:
                body = self._download(build_id)
            except (_PassingError, httpx.RequestError) as error:
                reason = masked_text(str(error)) or type(error).__name__
                if (pause := next(pauses, None)) is None:
                    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
                        raise ServerError(f"cannot reach {self._host}: {reason}") from None
                    raise LogError(reason) from None
                self._hold_off(pause)
                self._warn(f"log {build_id}: {reason}; again in {self._not_before - time.monotonic():.0f} s")
            else:
                return None if body is None else _whole_gzip(body)

    def _hold_off(self, seconds: float) -> None:
        self._not_before = max(self._not_before, time.monotonic() + seconds)

    def _download(self, build_id: int) -> bytes | None:
        time.sleep(max(0.0, self._not_before - time.monotonic()))
        self._hold_off(self._interval_s)
        with self._client.stream("GET", log_path(build_id)) as response:
            status = masked_text(f"HTTP {response.status_code} {response.reason_phrase}".strip())
            if response.status_code in (408, 429) or response.is_server_error:
                wait = _retry_after_s(response.headers.get("Retry-After", ""))
                if wait > _LONGEST_RETRY_AFTER_S:
                    raise ServerError(f"{self._host} asks to be left alone for {wait:.0f} s ({status})")
                self._hold_off(wait)
                raise _PassingError(status)
            # A 404 is read to its end too, so that the connection serves the next request.
            body = _raw_body(response)
        if response.status_code in (404, 410):
            return None
        if response.status_code != 200:
            raise LogError(status)
        if (encoding := response.headers.get("Content-Encoding", "gzip")).lower() not in ("gzip", "x-gzip", "identity"):
            raise LogError(f"the answer is encoded as {encoding}, which was not asked for")
        return body


def _raw_body(response: httpx.Response) -> bytes:
    """As sent: piwheels calls the stored gzip a content encoding, which httpx would undo without checking its end."""
    deadline = time.monotonic() + _LONGEST_DOWNLOAD_S
    body = io.BytesIO()
    for piece in response.iter_raw():
        body.write(piece)
        if body.tell() > LARGEST_DOWNLOAD:
            raise LogError(f"the answer is over {LARGEST_DOWNLOAD >> 20} MiB")
        if time.monotonic() > deadline:
            raise LogError(f"the answer took over {_LONGEST_DOWNLOAD_S} s")
    return body.getvalue()


def _retry_after_s(header: str) -> float:
    if header.isascii() and header.isdigit():
        return float(header)
    try:
        moment = parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return 0.0
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()


def _whole_gzip(body: bytes) -> bytes:
    """The body under exactly one layer of gzip: a proxy may have removed the file's own, or added another."""
    if _GZIP_MAGIC.startswith(body):
        raise HalfWrittenError("the server's file is empty")
    packed = body.startswith(_GZIP_MAGIC)
    head = _checked_head(body) if packed else body[:1024]
    if packed and head.startswith(_GZIP_MAGIC):
        with gzip.open(io.BytesIO(body)) as outer:
            body = outer.read(LARGEST_DOWNLOAD)
        head = _checked_head(body)
    if _WEB_PAGE.match(head):
        raise LogError("the answer is a web page, not a log")
    if not packed and b"\0" in head:
        raise LogError("the answer is neither gzip nor text")
    return body if packed else gzip.compress(body, mtime=0)


def _checked_head(packed: bytes) -> bytes:
    """The first unpacked bytes, once the whole stream has matched its checksum."""
    try:
        with gzip.open(io.BytesIO(packed)) as stream:
            head = stream.read(1024)
            while stream.read(1 << 20):
                pass
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise HalfWrittenError("the server's file is cut short or corrupt") from None
    return head
