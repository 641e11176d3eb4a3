"""Turns the bytes of many logs into one frame of lines."""

from functools import cache

import numpy as np
import polars as pl

from pipeline.scan import jit, loops
from pipeline.scan.draft import Draft
from pipeline.scan.formats import container
from pipeline.scan.lines import Lines
from pipeline.scan.loops import BEFORE, FOUND, LONGEST_LINE, NUMBER, START
from pipeline.scan.text import Text
from pipeline.scan.wording import DATA, MARK, Landmarks, Wording, regex
from pipeline.scan.wrappers import break_glued_lines, unwrap

__all__ = ["Landmarks", "Scanner"]

_BODY_ROOM, _LINKS_ROOM = 192 << 20, 32 << 20
_FLAGS = dict.fromkeys(("unterminated", "unwrapped", "lost", "thinned"), pl.Boolean)
_OPENING, _BREAK = MARK["opening"], MARK["break"]
_wording = cache(Wording)


class Scanner:
    """Takes logs one by one, and numbers them from 0. Each is read alone, while it is in the processor's cache."""

    def __init__(self, landmarks: Landmarks) -> None:
        self._wording = _wording(landmarks)
        self._body, self._links = Text(_BODY_ROOM), Text(_LINKS_ROOM)
        self._link_count = 0
        self._flags: list[tuple[bool, ...]] = []
        self._waiting: list[bytes] = []  # until it is known whether there is enough to compile the loops for
        self._draft: Draft | None = None  # unwrapped only once the caller has let go of its bytes, which may be many

    @property
    def size(self) -> int:
        """About how many bytes of memory the lines take."""
        return self._body.memory + self._links.memory + (self._draft.end - self._draft.start if self._draft else 0)

    def add(self, content: bytes) -> None:
        self._waiting.append(b"" if container(content) else content)
        if jit.compiles_after(len(content)):
            self._split_waiting()

    def finish(self) -> Lines:
        self._split_waiting()
        self._scan_draft()
        body, links = self._body, self._links.frame().with_columns(at=self._links.columns[BEFORE])
        del self._body, self._links  # or their buffers could not serve the next batch
        logs = pl.DataFrame(self._flags, schema=_FLAGS, orient="row")
        stamped = (body.times != loops.UNSTAMPED).view(np.uint8)
        return Lines(body.frame(), links, logs, body, stamped, body.columns[BEFORE])

    def _split_waiting(self) -> None:
        for content in self._waiting:
            self._scan_draft()
            self._draft = Draft(content, self._body, self._wording)
        self._waiting.clear()

    def _scan_draft(self) -> None:
        if log := self._draft:
            is_clean = self._scan(log) and not (log.lost or log.thinned)
            self._flags.append((log.unterminated, not is_clean, log.lost, log.thinned))
            self._draft = None

    def _scan(self, log: Draft) -> bool:
        """Returns whether it is a --log file as pip wrote it."""
        is_clean, seen = False, 0
        if len(log.rows) and _read_starts(log, first=True) & _OPENING:
            seen, first = _read_starts(log, search=True), log.rows[0].tolist()
            # Without stamps, only its links tell an old pip's --log file from a console, where anything may follow.
            is_clean = log.is_plain and first[NUMBER] == 1 and log.text.data[first[FOUND]] > ord(" ")
            is_clean = bool(is_clean and (first[FOUND] > first[START] or seen & loops.LINK))
        if not is_clean and len(log.rows):
            if regex(DATA["log_file"]["first"]).match(log.line(0)):
                seen = _read_starts(log, search=True)
            else:
                seen = _read_starts(log, search=unwrap(log))
        if seen & _BREAK and break_glued_lines(log):
            seen = _read_starts(log)
        if seen & loops.TOO_LONG and log.replace(
            (row, _shortened(log.line(row))) for row in log.having(loops.TOO_LONG)
        ):
            seen = _read_starts(log)
        if seen & loops.OUT_OF_ORDER:
            log.pack(log.rows, log.start)
            _read_starts(log)
        count, wanted = len(log.rows), loops.LINK if seen & loops.KEEPS_LINKS else loops.KEPT_LINK
        links = self._links.with_room(*((log.end - log.start, count) if seen & wanted else (0, 0)))
        body = self._body.with_room(1, count + 1)
        self._link_count = loops.keep(log.rows, len(self._flags), wanted, self._link_count, body, links)
        return is_clean


def _read_starts(log: Draft, *, first: bool = False, search: bool = False) -> int:
    rows = log.rows[:1] if first else log.rows
    return loops.read_starts(log.text.data, rows, log.wording.said, log.wording.breaks, search)


def _shortened(line: str) -> str:
    """Bars are redrawn at a line's start and a message ends it, so a very long line keeps both ends."""
    half = LONGEST_LINE // 2 - 3
    return line if len(line) <= LONGEST_LINE else f"{line[:half]} ... {line[-half:]}"
