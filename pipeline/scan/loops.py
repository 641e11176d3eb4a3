"""The loops over bytes. They know no wrapper's words: those come as tables (automata.py).

Numba checks no bounds. Each loop stays within the rows that it is given, and its caller makes room for what it writes.
"""

# ruff: noqa: SIM109  Compiled, two comparisons are quicker than `in`.

from pipeline.scan.automata import Automaton
from pipeline.scan.jit import loop
from pipeline.scan.primitives import Array, helper, move, next_control, next_passing

# The columns of a log's rows. MARKS and FOUND are what the last loop found: which patterns match, and a place.
START, END, NUMBER, TIME, FLAGS, MARKS, FOUND = ROW = range(7)
# FLAGS: the row ended in \r; no more wrappers come off it.
RETURNED, SETTLED = 1, 2
# The columns of the lines that are kept. BEFORE counts the links before a line, or is the `at` before a link.
LOG, LINE, INDENTED, SAID, ENDED, BEFORE = KEPT = range(6)
# Marks that the loops act on. Other patterns get the higher bits.
CODE, CLOCK, LINK, KEPT_LINK, KEEPS_LINKS, TOO_LONG, OUT_OF_ORDER, MARGIN, INNER = (1 << bit for bit in range(9))
# In place of a TIME, which is in microseconds since 1970.
UNSTAMPED, NO_SUCH_TIME = -(1 << 62), 1 - (1 << 62)

LONGEST_LINE = 4000
_LONGEST_MATCH = 1000
_MOST_REDRAWS = 20_000
_SECONDS = len("2025-03-01T10:00:00")
_BACKSPACE, _TAB, _LF, _CR, _ESCAPE, _SPACE, _ZERO = b"\b\t\n\r\x1b 0"
_COMMA, _DOT, _COLON, _PLUS, _MINUS, _SLASH, _T = b",.:+-/T"
_SPINNER = tuple(b"-\\|/ ")


@loop
def split_lines(text: Array, at: int, end: int, number: int, codes: Automaton, rows: Array) -> tuple[int, int, bool]:
    """Take a terminal's codes out of the text, which ends in a newline, and give each line and redraw a row.

    Returns the count of rows, the number of the next line, and whether the text had no code.
    """
    start = size = at
    count, redraws, time, plain = 0, 0, UNSTAMPED, True
    while at < end:
        stop = next_control(text, at, end)
        size = move(text, size, text, at, stop)
        byte, at = text[stop], stop + 1
        plain &= byte == _LF or byte == _TAB
        if byte == _LF or byte == _CR:
            if size > start:
                if count and rows[count - 1, NUMBER] == number:
                    redraws += 1
                    count -= redraws > _MOST_REDRAWS  # from then on, only what a terminal shows in the end
                rows[count, START], rows[count, END], rows[count, NUMBER] = start, size, number
                rows[count, TIME], rows[count, FLAGS], rows[count, MARKS] = time, RETURNED * (byte == _CR), 0
                count += 1
            text[size] = _LF
            start = size = size + 1
            if byte == _LF:
                number, time = number + 1, UNSTAMPED
        elif byte == _BACKSPACE and size > start and text[size - 1] in _SPINNER:
            size -= 1
        elif byte:
            marks, after = _match(text, stop, end - 1, codes, CODE | CLOCK)
            if marks & CLOCK:
                time = _number(text, after - 14, 13) * 1000
            if marks:
                at = after
            else:
                text[size], size = byte, size + 1
    return count, number, plain


@loop
def widest(text: Array, rows: Array, most: int) -> tuple[int, int]:
    """The greatest length in characters, or the first above `most`, and how many rows have it. FOUND is theirs."""
    width = count = 0
    for row in range(len(rows)):
        length = rows[row, END] - rows[row, START]
        if length >= width:
            for at in range(rows[row, START], rows[row, END]):
                length -= text[at] & 0xC0 == 0x80
        if length > most:
            return length, 1
        if length > width:
            width, count = length, 0
        rows[row, FOUND], count = length, count + (length == width)
    return width, count


@loop
def survey(text: Array, rows: Array, starts: Automaton, anywhere: Automaton) -> tuple[int, bool]:
    """Mark each row by how it starts and by what it holds. FOUND is where a tool's own words start.

    Returns all the marks, and whether anything but pip's own indent stands before such words.
    """
    seen, shifted, bare = 0, False, False
    for row in range(len(rows)):
        start, end, marks = rows[row, START], rows[row, END], 0
        if not rows[row, FLAGS] & SETTLED:
            marks, found = _search(text, start, end, anywhere)
            marks |= _match(text, start, end, starts, 0)[0]
            if marks & (MARGIN | INNER):
                rows[row, FOUND] = found
                bare = _after_blanks(text, start, end) == found <= start + (0 if marks & MARGIN else 2)
                shifted |= not bare or (found > start and not seen & MARGIN)
        rows[row, MARKS], seen = marks, seen | marks
    return seen, shifted


@loop
def measure(text: Array, rows: Array, starts: Automaton, prefix: int) -> None:
    """FOUND is where the prefix with that mark ends, or the row's start."""
    for row in range(len(rows)):
        start, end = rows[row, START], rows[row, END]
        rows[row, FOUND] = _match(text, start, end, starts, prefix)[1] if rows[row, MARKS] & prefix else start


@loop
def take_off(text: Array, rows: Array) -> None:
    """Start each row at FOUND. A time in what comes off is the row's, and FOUND is a number for its first word."""
    for row in range(len(rows)):
        start, end, word = rows[row, START], rows[row, FOUND], 0
        for at in range(start, end - _SECONDS + 1):
            if _is_time(text, at) and _number(text, at, 4) >= 0:
                rows[row, TIME] = _time(text, at, end)
                break
        while start < end and text[start] != _SPACE:
            start, word = start + 1, (word * 65_599 + text[start]) & ((1 << 44) - 1)
        if not word and row and rows[row, NUMBER] == rows[row - 1, NUMBER]:
            word = rows[row - 1, FOUND]  # a redraw has no prefix of its own
        rows[row, START], rows[row, FOUND] = end, word


@loop
def read_starts(text: Array, rows: Array, landmarks: Automaton, breaks: Automaton, search: bool) -> int:
    """Mark each row by what it says after pip's stamp, which ends at FOUND, and if asked by the `breaks` in it."""
    seen, last_end = 0, -1
    for row in range(len(rows)):
        start, end = rows[row, START], rows[row, END]
        rows[row, FOUND] = after = _after_stamp(text, start, end)
        marks = _match(text, _after_blanks(text, after, end), end, landmarks, 0)[0]
        if search and not marks & LINK:
            marks |= _search(text, after, end, breaks)[0]
        marks |= TOO_LONG * (end - after > LONGEST_LINE) | OUT_OF_ORDER * (start <= last_end)
        rows[row, MARKS], seen, last_end = marks, seen | marks, end
    return seen


@loop
def pack(text: Array, rows: Array, target: Array, offset: int) -> None:
    """Copy the rows, in their order, for a `target` that will then lie at that offset of the text."""
    size = 0
    for row in range(len(rows)):
        start, size = size, move(target, size, text, rows[row, START], rows[row, END]) + 1
        target[size - 1], rows[row, START], rows[row, END] = _LF, offset + start, offset + size - 1


# Text, columns, times, and how many bytes and rows are in use.
Store = tuple[Array, Array, Array, Array]


@loop
def keep(rows: Array, log: int, wanted_links: int, links_before: int, body: Store, links: Store) -> int:
    """Close up the rows, which lie in order after the body's text and its line 0. Returns the new count of links."""
    text = body[0]
    _append(body, text, 0, 0, log, 0, UNSTAMPED, links_before)
    for row in range(len(rows)):
        start, after, end, time = rows[row, START], rows[row, FOUND], rows[row, END], rows[row, TIME]
        is_link = rows[row, MARKS] & LINK != 0
        links_before += is_link
        if is_link:
            if rows[row, MARKS] & wanted_links:
                _append(links, text, after, end, log, rows[row, NUMBER], time, body[3][1] - 1)
        elif end > start or time != UNSTAMPED:
            time = _time(text, start, after) if after > start else time
            _append(body, text, after, end, log, rows[row, NUMBER], time, links_before)
    return links_before


@loop
def write_views(text: Array, starts: Array, ends: Array, views: Array, view_bytes: Array) -> None:
    """Arrow's layout, over zeros: the length, then up to 12 bytes, or else 4 bytes, a buffer's number and an offset."""
    for row in range(len(starts)):
        start, end = int(starts[row]), int(ends[row])
        views[row, 0] = end - start
        if end - start > 12:
            views[row, 3] = start
            move(view_bytes, 16 * row + 4, text, start, start + 4)
        else:
            move(view_bytes, 16 * row + 4, text, start, end)


@helper
def _append(store: Store, source: Array, start: int, end: int, log: int, line: int, time: int, before: int) -> None:
    text, columns, times, used = store
    size, row, said = used[0], used[1], _after_blanks(source, start, end)
    while end > said and _is_blank(source[end - 1]):
        end -= 1
    ended = move(text, size, source, start, end)
    columns[LOG, row], columns[LINE, row], columns[BEFORE, row], times[row] = log, line, before, time
    columns[INDENTED, row], columns[SAID, row], columns[ENDED, row] = size, size + said - start, ended
    text[ended], used[0], used[1] = _LF, ended + 1, row + 1


@helper
def _match(text: Array, start: int, end: int, automaton: Automaton, wanted: int) -> tuple[int, int]:
    """The marks of all patterns that match at the start, and where the longest match of a wanted one ends."""
    moves, ending, _ = automaton
    state, marks, longest = 1, 0, start
    for at in range(max(start, 0), end):  # `max` tells the compiler that no index counts from the end
        state = moves[state, text[at]]
        if not state:
            return marks, longest
        marks |= ending[state]
        if ending[state] & wanted:
            longest = at + 1
    last = ending[moves[state, _LF]]
    return marks | last, end if last & wanted else longest


@helper
def _search(text: Array, start: int, end: int, automaton: Automaton) -> tuple[int, int]:
    """The marks of all patterns that match anywhere. Of a tool's lines only the first counts, with its place."""
    marks, found, at = 0, start, next_passing(text, start, end, automaton[2])
    while at < end:
        new = _match(text, at, min(end, at + _LONGEST_MATCH), automaton, 0)[0]
        if marks & (MARGIN | INNER):
            new &= ~(MARGIN | INNER)
        elif new & (MARGIN | INNER):
            found = at
        marks, at = marks | new, next_passing(text, at + 1, end, automaton[2])
    return marks, found


@helper
def _is_blank(byte: int) -> bool:
    return byte == _SPACE or byte == _TAB


@helper
def _after_blanks(text: Array, at: int, end: int) -> int:
    while at < end and _is_blank(text[at]):
        at += 1
    return at


@helper
def _after_stamp(text: Array, start: int, end: int) -> int:
    """pip's `2025-03-01T10:00:00,123 `. The fraction may be missing or rounded to `,1000`, and the line may end."""
    at = start + _SECONDS
    if at > end or text[start + 10] != _T or not _is_time(text, start) or _number(text, at - 2, 2) < 0:
        return start
    if at + 4 <= end and text[at] == _COMMA:
        at += 5 if at + 4 < end and text[at + 4] == _ZERO else 4
    if at == end:
        return end
    return at + 1 if text[at] == _SPACE and text[at - 1] < 128 else start


@helper
def _is_time(text: Array, at: int) -> bool:
    has_clock = text[at + 13] == _COLON and text[at + 16] == _COLON and text[at + 10] in (_T, _SPACE)
    return bool(has_clock and text[at + 4] == text[at + 7] and text[at + 4] in (_MINUS, _SLASH))


@helper
def _number(text: Array, start: int, digits: int) -> int:
    """Negative if one is no digit."""
    number = 0
    for at in range(start, start + digits):
        if not 0 <= text[at] - _ZERO <= 9:
            return -1
        number = 10 * number + int(text[at]) - _ZERO
    return number


@helper
def _time(text: Array, at: int, end: int) -> int:
    """In UTC, to the millisecond, of a time that `_is_time` found."""
    year, month, day = _number(text, at, 4), _number(text, at + 5, 2), _number(text, at + 8, 2)
    hour, minute, second = _number(text, at + 11, 2), _number(text, at + 14, 2), _number(text, at + 17, 2)
    days = _days_before(year, month) + day - 1
    is_date = 1 < year < 9999 and 1 <= month <= 12 and day >= 1 and (day <= 28 or days < _days_before(year, month + 1))
    if not (is_date and 0 <= hour < 24 and 0 <= minute < 60 and 0 <= second <= 60):
        return NO_SUCH_TIME
    at, milliseconds, worth = at + _SECONDS, 0, 100
    if at < end and text[at] in (_COMMA, _DOT):
        first = at = at + 1
        while at < end and 0 <= text[at] - _ZERO <= 9:
            at, milliseconds, worth = at + 1, milliseconds + (text[at] - _ZERO) * worth, worth // 10
        if at == first + 4 and text[first - 1] == _COMMA and _number(text, first, 4) == 1000:
            milliseconds = 1000
    minute -= _offset(text, at + (at < end and text[at] == _SPACE), end)
    return ((((days * 24 + hour) * 60 + minute) * 60 + second) * 1000 + milliseconds) * 1000


@helper
def _offset(text: Array, at: int, end: int) -> int:
    """The minutes of `+02:00` or `-0800`, or 0."""
    if at + 5 > end or text[at] not in (_PLUS, _MINUS):
        return 0
    hours, minutes = _number(text, at + 1, 2), _number(text, at + 3 + (text[at + 3] == _COLON and at + 5 < end), 2)
    if not (0 <= hours <= 14 and 0 <= minutes < 60 and minutes % 15 == 0):
        return 0
    return (60 * hours + minutes) * (1 if text[at] == _PLUS else -1)


@helper
def _days_before(year: int, month: int) -> int:
    """Since 1970. Years are counted from March, so that the leap day comes last."""
    year, month = (year - 1, month + 9) if month < 3 else (year, month - 3)
    return 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 - 719_468
