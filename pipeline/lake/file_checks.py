"""Looks at files that the lake knows, to tell whether they are still as they were read."""

from collections.abc import Iterator
from functools import cache
from itertools import chain

import polars as pl

from pipeline.identity import fingerprint
from pipeline.identity.seen import SeenFile
from pipeline.sources.contents import read_bundle, read_files
from pipeline.sources.entries import DEFAULT_MAX_LOG_MIB, S3_PREFIX, File
from pipeline.sources.stores import store_of

AS_SEEN = ("path", "bundle", "size", "mtime_ns")


class FileChecks:
    def __init__(self, limit: int = DEFAULT_MAX_LOG_MIB << 20, *, reaches_s3: bool) -> None:
        self._limit = limit
        self._reaches_s3 = reaches_s3
        self._members: dict[str, set[tuple[str, int]]] = {}

    def unchanged(self, seen: SeenFile) -> bool:
        return self._is_as_seen(seen.bundle or seen.path, None if seen.bundle else seen.size, seen.mtime_ns)

    def holds(self, seen: SeenFile) -> bool:
        return self._holds(seen.path, seen.bundle, seen.size, seen.mtime_ns, seen.unpacked_size, seen.content_hash)

    def hold_their_logs(self, logs: pl.DataFrame) -> pl.Series:
        """For rows of `logs`: is the file as it was seen, or only touched or grown?"""
        rows = logs.select(*AS_SEEN, "unpacked_size", "content_hash").iter_rows()
        return pl.Series([self._holds(*row) for row in rows], dtype=pl.Boolean)

    def hold_other_logs(self, logs: pl.DataFrame) -> pl.Series:
        """For rows of `logs`: is there a file, but not with that log?"""
        exists = cache(self._exists)
        changed = logs.with_row_index("row").remove(self.are_as_seen(logs))
        changed = changed.filter(
            pl.Series([exists(b or p) for p, b in changed["path", "bundle"].rows()], dtype=pl.Boolean)
        )
        others = changed.remove(self.hold_their_logs(changed))["row"]
        return pl.repeat(False, logs.height, eager=True).scatter(others, True)

    def contents(self, logs: pl.DataFrame) -> Iterator[tuple[str, bytes]]:
        """The path and content of those rows' files that can be read now. Each bundle is opened once."""
        rows = [
            row for row in logs.select("path", "bundle", "size").unique().sort("path").rows() if self._in_reach(row[0])
        ]
        wanted = {path for path, _, _ in rows}
        loose = read_files([File(path, size, None) for path, bundle, size in rows if not bundle], self._limit)
        bundles = (read_bundle(File(path, 0, 0), 0, self._limit) for path in sorted({row[1] for row in rows if row[1]}))
        for file, content in chain(loose, chain.from_iterable(bundles)):
            if file.path in wanted and isinstance(content, bytes | bytearray):
                yield file.path, content

    def are_as_seen(self, logs: pl.DataFrame) -> pl.Series:
        """For rows of `logs`."""
        # A bundle is looked at once for all its members.
        is_as_seen = cache(self._is_as_seen)
        answers = [
            is_as_seen(bundle, None, mtime_ns) if bundle else self._is_as_seen(path, size, mtime_ns)
            for path, bundle, size, mtime_ns in logs.select(AS_SEEN).iter_rows()
        ]
        return pl.Series(answers, dtype=pl.Boolean)

    def _is_as_seen(self, path: str, size: int | None, mtime_ns: int | None) -> bool:
        """In doubt, it is."""
        if not self._in_reach(path):
            return True
        try:
            now = store_of(path).stat(path)
        except OSError as error:
            return not isinstance(error, FileNotFoundError | NotADirectoryError)
        return now.mtime_ns == mtime_ns and size in (None, now.size)

    def _exists(self, path: str) -> bool:
        try:
            return bool(store_of(path).stat(path))
        except OSError:
            return False

    def _holds(
        self, path: str, bundle: str | None, size: int | None, mtime_ns: int | None, length: int, known: int | None
    ) -> bool:
        if mtime_ns is None:
            return False
        if self._is_as_seen(bundle or path, None if bundle else size, mtime_ns):
            return True
        if bundle:
            return (path, known) in self._members_now(bundle)
        [(_, content)] = read_files([File(path, None, None)], max(self._limit, 2 * length))
        return (
            isinstance(content, bytes | bytearray) and fingerprint.content_hash(memoryview(content)[:length]) == known
        )

    def _members_now(self, bundle: str) -> set[tuple[str, int]]:
        if bundle not in self._members:
            self._members[bundle] = {
                (member.path, fingerprint.content_hash(content))
                for member, content in read_bundle(File(bundle, 0, 0), 0, self._limit)
                if isinstance(content, bytes | bytearray)
            }
        return self._members[bundle]

    def starts_with(self, longer: SeenFile, shorter: SeenFile) -> bool | None:
        if longer.bundle or longer.mtime_ns is None or not self._in_reach(longer.path):
            return None
        [(_, content)] = read_files([File(longer.path, longer.size, None)], self._limit)
        if not isinstance(content, bytes | bytearray):
            return None
        if fingerprint.content_hash(memoryview(content)[: longer.unpacked_size]) != longer.content_hash:
            return None
        return fingerprint.content_hash(memoryview(content)[: shorter.unpacked_size]) == shorter.content_hash

    def _in_reach(self, path: str) -> bool:
        return self._reaches_s3 or not path.startswith(S3_PREFIX)
