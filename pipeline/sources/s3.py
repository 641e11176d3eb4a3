"""Logs in S3, or in a server that speaks its protocol. Keys and profiles come from the AWS SDKs' usual chain."""

import errno
import io
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any, BinaryIO

from pipeline.sources.ahead import read_ahead
from pipeline.sources.entries import S3_PREFIX, SMALL_FILE, File, Folder, storable
from pipeline.sources.s3_client import CONNECTIONS, S3Client


class S3Store:
    """A folder stands for the keys that start with its path and a slash, so s3://farm/logs/ holds logs//1.txt."""

    lists_at_once = 16

    def __init__(self, client: S3Client) -> None:
        self._client = client

    def resolve(self, source: str) -> list[File | Folder]:
        """Asks for nothing outside the source, since a policy may allow no more; nor need it allow both questions."""
        path = source.rstrip("/")
        if not path.startswith(S3_PREFIX) or not _place(path)["Bucket"]:
            raise _not_found()
        folder, is_bucket = Folder(path, path), not _place(path)["Key"]
        try:
            page = self._page(f"{path}/", MaxKeys=1)
        except PermissionError as refusal:
            if not is_bucket:
                with suppress(OSError):
                    return [self.stat(path)]
            raise refusal from None
        if is_bucket:
            return [folder]
        if not (page.get("Contents") or page.get("CommonPrefixes") or page.get("IsTruncated")):
            return [self.stat(path)]
        with suppress(OSError):
            if (file := self.stat(path)).size:  # some tools mark a folder with an empty object
                return [file, folder]
        return [folder]

    def entries(self, folder: Folder) -> tuple[list[File], list[Folder]]:
        top, files, folders = f"{S3_PREFIX}{_place(folder.path)['Bucket']}/", [], []
        further: dict[str, str] = {}
        while True:
            page = self._page(f"{folder.path}/", **further)
            objects = (each for each in page.get("Contents", ()) if not each["Key"].endswith("/"))
            files += [_file(top + each["Key"], each["Size"], each["LastModified"]) for each in objects]
            folders += [top + each["Prefix"][:-1] for each in page.get("CommonPrefixes", ())]
            if not page.get("IsTruncated"):
                return files, [Folder(path, path) for path in folders]
            further = {"ContinuationToken": page["NextContinuationToken"]}

    def stat(self, path: str) -> File:
        try:
            head = self._client.ask(path, lambda s3: s3.head_object(**_place(path)))
        except PermissionError:
            # Whoever may list only a prefix is told 403, and not 404, of a key that is not there.
            if _place(path)["Key"] not in (each["Key"] for each in self._page(path, MaxKeys=1).get("Contents", ())):
                raise _not_found() from None
            raise
        return _file(path, head["ContentLength"], head["LastModified"])

    def open(self, path: str) -> BinaryIO:
        return io.BufferedReader(_Object(self._client, path), SMALL_FILE)

    def read_small(self, files: list[File]) -> Iterator[bytes | OSError | None]:
        return read_ahead(self._read_small, files, CONNECTIONS) if len(files) > 1 else map(self._read_small, files)

    def _read_small(self, file: File) -> bytes | OSError | None:
        if file.problem or file.size is None or file.size > SMALL_FILE:
            return None
        try:
            return self._client.small_object(file.path, *_place(file.path).values())
        except OSError as error:
            return error

    def _page(self, start: str, **options: object) -> Any:
        bucket, prefix = _place(start).values()
        return self._client.ask(
            start, lambda s3: s3.list_objects_v2(Bucket=bucket, Prefix=prefix, Delimiter="/", **options)
        )


class _Object(io.RawIOBase):
    """One GET for as long as the reader goes straight on. After a seek or a broken connection, another for the rest."""

    def __init__(self, client: S3Client, path: str) -> None:
        self._client, self._path = client, path
        self._at = 0
        self._body: Any = None  # for close, should the request fail
        first = client.ask(path, lambda s3: s3.get_object(**_place(path)))
        self._body, self._size = first["Body"], int(first["ContentLength"])
        self._same_object = {"IfMatch": first["ETag"]} if "ETag" in first else {}

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (to := offset + (0, self._at, self._size)[whence]) < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        if to != self._at:
            self._hang_up()
        self._at = to
        return to

    def readinto(self, buffer: Any) -> int:
        if self._at >= self._size:
            return 0
        piece = self._client.ask(self._path, lambda s3: self._read(s3, len(buffer)))
        buffer[: len(piece)] = piece
        self._at += len(piece)
        return len(piece)

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _read(self, s3: Any, count: int) -> bytes:
        body, self._body = self._body, None  # one that fails is not used again
        if body is None:
            rest = f"bytes={self._at}-{self._size - 1}"
            body = s3.get_object(**_place(self._path), Range=rest, **self._same_object)["Body"]
        piece: bytes = body.read(count)
        self._body = body
        return piece

    def _hang_up(self) -> None:
        if self._body is not None:
            self._body.close()
        self._body = None


def s3_store() -> S3Store:
    return _store(frozenset((name, value) for name, value in os.environ.items() if name.startswith("AWS_")))


@cache
def _store(settings: frozenset[tuple[str, str]]) -> S3Store:
    """A notebook may change the settings between two calls."""
    setting = dict(settings).get
    endpoint = setting("AWS_ENDPOINT_URL_S3") or setting("AWS_ENDPOINT_URL")
    return S3Store(S3Client(endpoint, setting("AWS_REGION") or setting("AWS_DEFAULT_REGION")))


def _place(path: str) -> dict[str, str]:
    bucket, _, key = path.removeprefix(S3_PREFIX).partition("/")
    return {"Bucket": bucket, "Key": key}


def _file(path: str, size: int, modified: datetime) -> File:
    # A listing can give fractions of a second, which a request for one object never does.
    return File(path, size, storable(int(modified.timestamp()) * 10**9))


def _not_found() -> OSError:
    return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
