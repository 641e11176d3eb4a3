"""Makes requests to S3, and tells trouble with one object from trouble with the store.

The first is an OSError, and sets that object aside. The second is waited out, or else ends the run.
"""

import errno
import os
import random
import threading
import time
from collections.abc import Callable
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import urllib3
from botocore import UNSIGNED, exceptions
from botocore.config import Config
from botocore.session import get_session

from pipeline.errors import PiplakeError, is_out_of_memory
from pipeline.secrets import masked_text
from pipeline.sources.entries import SMALL_FILE
from pipeline.sources.s3_shortcut import Shortcut
from pipeline.terminal import printable

CONNECTIONS = 32
# Seconds to keep trying: a store that is busy or away; and what is more likely a wrong address or a token that is over.
PATIENCE_S, SHORT_PATIENCE_S = 60.0, 10.0
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.1, 8.0
_BUSY = {"SlowDown", "RequestTimeout", "Throttling", "RequestLimitExceeded", "408", "429"}
# The answer to a HEAD has no body, so its code is only the status.
_EXPIRED = {"ExpiredToken", "InvalidToken", "TokenRefreshRequired", "RequestExpired", "InvalidAccessKeyId", "400"}
_ABOUT_THE_OBJECT = {
    "NoSuchKey": errno.ENOENT,
    "404": errno.ENOENT,
    "AccessDenied": errno.EACCES,
    "Forbidden": errno.EACCES,
    "403": errno.EACCES,
    "InvalidRequest": errno.EIO,  # encrypted with a key that its owner keeps
    "InvalidArgument": errno.EIO,
    "InvalidRange": errno.EIO,
    "PreconditionFailed": errno.EIO,
}
_ON_THE_WAY = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    exceptions.FlexibleChecksumError,
    urllib3.exceptions.HTTPError,
)
_Answer = TypeVar("_Answer")


class StoreClosedError(PiplakeError):
    """Not an OSError, so that no good log is set aside for it."""

    def __init__(self, message: str) -> None:
        super().__init__(masked_text(message))


class S3Client:
    def __init__(self, endpoint: str | None, region: str | None) -> None:
        self._endpoint = f"https://{endpoint}" if endpoint and "://" not in endpoint else endpoint
        self._region = region
        self._guard = threading.Lock()
        self._client: Any = None
        self._shortcut: Shortcut
        self._made_at = 0.0
        self._is_anonymous = self._has_answered = False

    def ask(self, path: str, request: Callable[[Any], _Answer]) -> _Answer:
        """Calls `request` with botocore's client until it succeeds. Raises OSError or StoreClosedError."""
        started, pause, renew = time.monotonic(), _FIRST_PAUSE_S, False
        while True:
            try:
                answer = request(self._connected(renew))
            except exceptions.ClientError as error:
                self._has_answered = True
                reason, patience, renew = self._judged(error)
            except _ON_THE_WAY as error:
                reason, patience, renew = str(error), PATIENCE_S if self._has_answered else SHORT_PATIENCE_S, False
            except (exceptions.BotoCoreError, RuntimeError, ValueError) as error:  # settings or credentials
                if is_out_of_memory(error):
                    raise
                reason, patience = str(error), 0
            else:
                self._has_answered = True
                return answer
            if (waited := time.monotonic() - started) >= patience:
                after = f", also after {waited:.0f} s of trying" if patience else ""
                raise StoreClosedError(
                    f"cannot read {printable(path)}{after}: {printable(reason)}\n"
                    "No log was set aside for this, and the lake keeps its last snapshot. Run again when S3 is open."
                )
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, _LONGEST_PAUSE_S)

    def small_object(self, path: str, bucket: str, key: str) -> bytes | None:
        """None if it has grown since it was listed. Raises as `ask` does."""

        def get(s3: Any) -> bytes | None:
            if (stored := self._shortcut.get(bucket, key)) is not None:
                return stored
            answer = s3.get_object(Bucket=bucket, Key=key)
            if answer.get("ContentLength", 0) <= SMALL_FILE:
                return bytes(answer["Body"].read())
            answer["Body"].close()
            return None

        return self.ask(path, get)

    def _judged(self, error: exceptions.ClientError) -> tuple[str, float, bool]:
        """The reason, how long to keep trying, and whether with new credentials. Raises OSError."""
        fault, status = error.response.get("Error", {}), error.response["ResponseMetadata"]["HTTPStatusCode"]
        code = fault.get("Code") or str(status)
        reason = f"{code}: {fault.get('Message') or 'no reason given'} (HTTP {status})"
        if status >= 500 or code in _BUSY or str(status) in _BUSY:
            return reason, PATIENCE_S, False
        if code in _EXPIRED:
            return reason, SHORT_PATIENCE_S, True
        if error.operation_name not in ("GetObject", "HeadObject", "ListObjectsV2"):
            return str(error), 0, False  # a role could not be assumed
        if code == "InvalidObjectState":
            tier = fault.get("AccessTier") or fault.get("StorageClass") or error.response.get("StorageClass")
            raise OSError(errno.EIO, f"archived in Glacier{f' ({tier})' if tier else ''}: restore it to have it read")
        if number := errno.EIO if code.startswith("KMS.") else _ABOUT_THE_OBJECT.get(code):
            hint = "; no AWS credentials were found" if self._is_anonymous and number == errno.EACCES else ""
            raise OSError(number, os.strerror(number) if number == errno.ENOENT else masked_text(reason + hint))
        return reason, 0, False

    def _connected(self, renew: bool) -> Any:
        with self._guard:
            # All threads learn at once that a token is over, and one new client will do for them.
            if self._client is None or (renew and time.monotonic() > self._made_at + 1):
                self._client, self._made_at = self._new_client(), time.monotonic()
            return self._client

    def _new_client(self) -> Any:
        """A new session reads the profile again, or asks its source of credentials again."""
        session = get_session()
        session.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=_moment)
        if self._client is None:
            self._is_anonymous = session.get_credentials() is None
        config = Config(
            signature_version=UNSIGNED if self._is_anonymous else None,
            max_pool_connections=CONNECTIONS,
            connect_timeout=10,
            read_timeout=30,
            # botocore's own retries draw on a budget that a long outage empties, and end before the body is read.
            retries={"mode": "standard", "total_max_attempts": 1},
        )
        client = session.create_client("s3", self._region, endpoint_url=self._endpoint, config=config)
        self._shortcut = Shortcut(client, None if self._is_anonymous else session.get_credentials())
        return client


def _moment(text: str) -> datetime:
    """botocore's own parser guesses at the format, which is most of the time of a listing."""
    return datetime.fromisoformat(text) if text[:4].isdigit() else parsedate_to_datetime(text)
