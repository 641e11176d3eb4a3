"""S3 keys such as logs//1.txt, which Arrow cannot name. botocore can, but it takes more time for each request."""

import errno
import io
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import get_session

from pipeline.sources.entries import S3_PREFIX, File, Folder, storable


class OddKeys:
    def __init__(self, endpoint: str | None, region: str | None, connections: int) -> None:
        if endpoint and "://" not in endpoint:
            endpoint = f"https://{endpoint}"  # as Arrow takes it
        with _as_os_errors():
            config = Config(max_pool_connections=connections)
            self._client = get_session().create_client("s3", region, endpoint_url=endpoint, config=config)

    def entries(self, folder: str) -> tuple[list[File], list[Folder]]:
        place = _place(f"{folder}/")
        top, files, folders = f"{S3_PREFIX}{place['Bucket']}/", [], []
        with _as_os_errors():
            pages = self._client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=place["Bucket"], Prefix=place["Key"], Delimiter="/"):
                objects = (each for each in page.get("Contents", ()) if not each["Key"].endswith("/"))
                files += [_file(top + each["Key"], each["Size"], each["LastModified"]) for each in objects]
                folders += [top + each["Prefix"][:-1] for each in page.get("CommonPrefixes", ())]
        return files, [Folder(path, path) for path in folders]

    def stat(self, path: str) -> File:
        with _as_os_errors():
            head = self._client.head_object(**_place(path))
        return _file(path, head["ContentLength"], head["LastModified"])

    def read(self, path: str, size: int) -> bytes | None:
        """None if the object has another size by now."""
        with _as_os_errors():
            answer = self._client.get_object(**_place(path))
            return bytes(answer["Body"].read()) if answer["ContentLength"] == size else None

    def open(self, path: str) -> io.RawIOBase:
        return _Object(self._client, path, self.stat(path).size or 0)


class _Object(io.RawIOBase):
    """Each read is a request for that range."""

    def __init__(self, client: Any, path: str, size: int) -> None:
        self._client, self._path, self._size, self._at = client, path, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        if (end := min(self._at + len(buffer), self._size)) <= self._at:
            return 0
        with _as_os_errors():
            piece = self._client.get_object(**_place(self._path), Range=f"bytes={self._at}-{end - 1}")["Body"].read()
        buffer[: len(piece)] = piece
        self._at += len(piece)
        return len(piece)


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        is_gone = error.response["ResponseMetadata"]["HTTPStatusCode"] == 404
        raise OSError(errno.ENOENT if is_gone else errno.EIO, str(error)) from None
    except BotoCoreError as error:
        raise OSError(str(error)) from None


def _place(path: str) -> dict[str, str]:
    bucket, _, key = path.removeprefix(S3_PREFIX).partition("/")
    return {"Bucket": bucket, "Key": key}


def _file(path: str, size: int, modified: datetime) -> File:
    return File(path, size, storable(int(modified.timestamp()) * 10**9))
