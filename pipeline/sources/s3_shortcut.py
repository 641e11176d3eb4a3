"""Repeats a GET that botocore has made, for another key, with its connections, credentials and signer.

Building and parsing a request through botocore's model of the API costs more than all the rest of reading a log.
Any answer but a whole small object is left to the long way, which knows about errors and redirects.
"""

from typing import Any
from urllib.parse import quote

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSPreparedRequest, AWSRequest

from pipeline.sources.entries import SMALL_FILE


class Shortcut:
    def __init__(self, client: Any, credentials: Any) -> None:
        self._connections, self._credentials = client._endpoint.http_session, credentials
        self._agent = client.meta.config.user_agent
        self._routes: dict[str, tuple[str, str]] = {}  # for a bucket, its URL and region
        client.meta.events.register("after-call.s3.GetObject", self._learn_route)

    def get(self, bucket: str, key: str) -> bytes | None:
        if not (route := self._routes.get(bucket)):
            return None
        request = AWSRequest("GET", route[0] + quote(key))
        if self._credentials:
            S3SigV4Auth(self._credentials.get_frozen_credentials(), "s3", route[1]).add_auth(request)
        headers = {"User-Agent": self._agent, **request.headers}
        answer = self._connections.send(AWSPreparedRequest("GET", request.url, headers, None, stream_output=True)).raw
        size = answer.length_remaining
        if answer.status == 200 and size is not None and size <= SMALL_FILE and len(stored := answer.read()) == size:
            return bytes(stored)
        answer.close()
        answer.release_conn()
        self._routes.pop(bucket, None)
        return None

    def _learn_route(self, http_response: Any, context: dict[str, Any], **_: object) -> None:
        place, signing = context["input_params"], context.get("signing", {})
        url, key = http_response.url, quote(place["Key"])
        is_plain = context.get("auth_type") == "v4" and signing.get("signing_name") == "s3"
        if http_response.status_code == 200 and url.endswith(key) and (is_plain or not self._credentials):
            self._routes[place["Bucket"]] = url.removesuffix(key), signing.get("region", "")
