"""One log while its wrappers come off: rows that point into the free end of the batch's text."""

from array import array
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl
import pyarrow as pa
import webencodings

from pipeline.scan import loops
from pipeline.scan.lines import first_and_last
from pipeline.scan.loops import END, MARKS, START
from pipeline.scan.primitives import Array
from pipeline.scan.text import Text
from pipeline.scan.wording import Wording

PIECE_BYTES = 8 << 20
# Past so many lines or bytes of one log, each further piece is thinned, so that memory has a bound.
MOST_LINES, MOST_TEXT = 1_000_000, 256 << 20
_KEPT_AT_EACH_END = 5_000
# Of a line that fills a whole piece, so much is held at each end.
_LONGEST_HELD = 1 << 20
_DECODED_AT_ONCE = 1 << 18
_LF = ord("\n")


class Draft:
    def __init__(self, content: bytes, text: Text, wording: Wording) -> None:
        self.text, self.wording = text, wording
        self.start = self.end = text.size + 1  # after the place of line 0
        self.thinned = self.lost = self.has_log_file = False
        self.unterminated = not content.endswith((b"\n", b"\r", b"\n\0"))
        if content.find(b"\n", 0, -1) < 0:  # elsewhere a lone \r redraws its line
            content = content.replace(b"\r", b"\n")
        if len(content) <= PIECE_BYTES and _is_utf_8(content):
            self.rows, number, self.is_plain = self._split(content, self.end, 1)
            if number > MOST_LINES:
                self._thin(self.start)
        else:
            self._split_pieces(content)

    def having(self, marks: int) -> list[int]:
        rows: list[int] = (self.rows[:, MARKS] & marks).nonzero()[0].tolist()
        return rows

    def line(self, row: int) -> str:
        return str(self.text.data.data[self.rows.item(row, START) : self.rows.item(row, END)], "utf-8")

    def lines(self) -> pl.Series:
        """They hold until a row is replaced."""
        return self.text.strings(self.rows[:, START], self.rows[:, END])

    def replace(self, changes: Iterable[tuple[int, str]]) -> bool:
        """Give rows, in rising order, another text: one line, several or none. Returns whether any changed."""
        counts, changed, spans = np.ones(len(self.rows), np.intp), np.zeros(len(self.rows), bool), array("q")
        for row, line in changes:
            if line != self.line(row):
                new, (start, end) = line.encode(errors="replace"), self.rows[row, :2].tolist()
                parts, *_ = self._split(new, start if len(new) <= end - start else self.end, 0)
                counts[row], changed[row] = len(parts), True
                spans.frombytes(parts[:, :2].tobytes())
        if is_changed := bool(changed.any()):
            self.rows = self.rows.repeat(counts, axis=0)
            self.rows[changed.repeat(counts), :2] = np.reshape(spans, (-1, 2))
        return is_changed

    def pack(self, rows: Array, start: int) -> None:
        """Make those rows, in their order, the text from `start` on."""
        packed = np.empty((rows[:, END] - rows[:, START] + 1).sum(), np.uint8)
        loops.pack(self.text.data, rows, packed, start)
        self.end = start
        self._write(packed.data, start)

    def _split(self, content: bytes, start: int, number: int) -> tuple[Array, int, bool]:
        end = self._write(content, start)
        rows = np.empty((len(content) // 2 + 1, len(loops.ROW)), np.int64)
        count, number, is_plain = loops.split_lines(self.text.data, start, end, number, self.wording.codes, rows)
        return rows[:count], number, is_plain

    def _write(self, content: bytes | memoryview, start: int) -> int:
        end = start + len(content) + 1
        self.text.reserve(end, self.end)
        data = self.text.data.data
        data[start : end - 1], data[end - 1], self.end = content, _LF, max(self.end, end)
        return end

    def _split_pieces(self, content: bytes) -> None:
        self.text.reserve(self.end + min(len(content), MOST_TEXT), self.end)
        # It grows in place, where joining arrays would hold each row twice.
        rows, number, self.is_plain = array("q"), 1, True
        for piece in _pieces(content):
            start = self.end
            self.rows, number, is_plain = self._split(piece, start, number)
            if number > MOST_LINES or self.end - self.start > MOST_TEXT:
                self._thin(start)
            rows.frombytes(self.rows.tobytes())
            self.is_plain &= is_plain
        self.rows = np.frombuffer(rows, np.int64).reshape(-1, len(loops.ROW))

    def _thin(self, start: int) -> None:
        """Keep the first and last of all lines, and of each telling kind."""
        line = pl.col("line")
        kinds = line.is_not_null(), *map(line.str.contains, self.wording.landmarks.telling)
        kept = pl.any_horizontal(first_and_last(kind, _KEPT_AT_EACH_END) for kind in kinds)
        self.rows, self.thinned = self.rows[self.lines().to_frame("line").select(kept).to_series().to_numpy()], True
        self.pack(self.rows, start)


def _is_utf_8(content: bytes) -> bool:
    """And has no BOM. Arrow checks it several times as fast as Python would decode it."""
    if content.isascii():
        return True
    buffers = [None, pa.py_buffer(array("i", [0, len(content)])), pa.py_buffer(content)]
    try:
        pa.Array.from_buffers(pa.string(), 1, buffers).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return not content.startswith(b"\xef\xbb\xbf")


def _pieces(content: bytes) -> Iterator[bytes]:
    """Runs of whole lines in UTF-8, without the last newline of each. A BOM may name another encoding."""
    # Python may take four bytes for each character, so only a little is text at a time.
    step = min(PIECE_BYTES, _DECODED_AT_ONCE)
    chunks = (bytes(content[start : start + step]) for start in range(0, len(content), step))
    held, new = bytearray(), 0
    for text in webencodings.iter_decode(chunks, "utf-8")[0]:
        held += (encoded := text.encode())
        if (new := new + len(encoded)) < PIECE_BYTES:
            continue
        if (end := held.rfind(b"\n")) >= 0:
            yield bytes(held[:end])
        held, new = held[end + 1 :], 0
        if len(held) > 2 * _LONGEST_HELD:
            ends = held[:_LONGEST_HELD], held[-_LONGEST_HELD:]
            held = bytearray("".join(part.decode(errors="ignore") for part in ends).encode())
    if held:
        yield bytes(held.removesuffix(b"\n"))
