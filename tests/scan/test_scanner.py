"""Bytes to lines."""

import gzip
import json
import random
import re
from datetime import datetime

import pytest
from archives import SAMPLE
from piplogs import STAMP, analysed, build, failed_build, good_build
from reference import scanned
from wrapping import PREFIXES, in_ansible, in_powershell, prefixed

from pipeline.batch import scan
from pipeline.dialects.loader import LANDMARKS
from pipeline.scan import draft

OPENING = f"{STAMP}Created temporary directory: /tmp/pip-build-tracker-k2v8\n"
HEADER = "a.c:1:10: fatal error: ffi.h: No such file or directory"
FAILED = failed_build(HEADER).encode()


@pytest.mark.parametrize(
    ("line", "indent", "said", "time"),
    [
        ("2025-03-01T10:00:00,123   two \t", 2, "two", datetime(2025, 3, 1, 10, 0, 0, 123000)),
        ("2025-03-01T10:00:00 pip 19.0", 0, "pip 19.0", datetime(2025, 3, 1, 10)),
        ("2025-03-01T10:00:00,1000 rounded up", 0, "rounded up", datetime(2025, 3, 1, 10, 0, 1)),
        ("2025-03-01T10:00:00,123", 0, "", datetime(2025, 3, 1, 10, 0, 0, 123000)),
        ("2025-13-01T10:00:00,123 no such month", 0, "no such month", None),
        (" " * 19 + "\t twelve bytes", 21, "twelve bytes", None),
        ("‘thirteen’", 0, "‘thirteen’", None),
        ("Skipping linking of a.o", 0, "Skipping linking of a.o", None),
    ],
)
def test_a_line_is_its_stamp_indent_and_message(line, indent, said, time):
    [(body, _, _)] = scanned([f"{OPENING}\n{line}".encode()], LANDMARKS)

    assert body[-1] == (3, indent, said, time)


def test_each_line_has_its_own_time_whatever_it_shares_with_the_one_before():
    stamps = {
        "2025-03-01T10:00:07,001": datetime(2025, 3, 1, 10, 0, 7, 1000),
        "2025-03-01T10:00:59,1000": datetime(2025, 3, 1, 10, 1),
        "2025-03-01T10:00:61,000": None,
        "2025-03-01T10:00:1?,000": None,
        "2025-03-01T10:00:08": datetime(2025, 3, 1, 10, 0, 8),
        "2025-03-02T10:00:08": datetime(2025, 3, 2, 10, 0, 8),
        "2025-04-02T10:00:08": datetime(2025, 4, 2, 10, 0, 8),
    }
    [(body, _, _)] = scanned([(OPENING + "".join(f"{stamp} line\n" for stamp in stamps)).encode()], LANDMARKS)

    assert [row[3] for row in body[2:]] == list(stamps.values())


def samples():
    return [gzip.decompress(path.read_bytes()) for path in sorted(SAMPLE.rglob("*.gz"))[::5]]


def test_a_log_file_behind_dockers_prefix_has_the_lines_of_the_bare_file():
    bare = [log for log in samples() if re.match(rb"[-\d]{10}T", log) and b"\r" not in log]
    wrapped = [re.sub(rb"(?m)^(?=.)", b"#9 7.312 ", log) for log in bare]

    assert len(bare) > 10
    assert [log[:2] for log in scanned(wrapped, LANDMARKS)] == [log[:2] for log in scanned(bare, LANDMARKS)]


def test_the_lines_of_a_log_do_not_depend_on_its_neighbours():
    console = FAILED.decode().replace(STAMP, "") + "\n"
    forms = [
        *(prefixed(prefix, console) for prefix in PREFIXES.values()),
        *(in_ansible(console, "ERROR: a"), in_powershell(console, "ERROR: " + "word " * 40, 79)),
        *(
            "STDERR:\na\n",
            "STDOUT:\nb\n",
            " > [1/2] RUN a:\n1.0 a",
            "#9 ...",
            "#9 [1/2] RUN a\n#9 1.0 a",
            "\x1b]0;",
            "",
        ),
        "".join(json.dumps({"log": line}) + "\n" for line in console.splitlines()),
    ]
    logs = [FAILED, FAILED[:-9] + b"\xc3", b"\xa9" + FAILED, *map(str.encode, forms)]
    alone = {log: scanned([log], LANDMARKS)[0] for log in logs}
    rng = random.Random(1)

    for batch in (rng.choices(logs, k=40) for _ in range(5)):
        assert scanned(batch, LANDMARKS) == [alone[log] for log in batch]


def test_a_redraw_stays_in_its_docker_step():
    [(body, _, _)] = scanned([b"#8 1.0 5%\r9%\n#9 1.0 other\n#8 DONE 1.2s\n#9 CANCELED\n"])

    assert [said for _, _, said, _ in body] == ["", "5%", "9%", "DONE 1.2s", "other", "CANCELED"]


def test_a_very_long_line_keeps_both_ends():
    [(body, _, _)] = scanned([f"first{'é' * 5000}last\nnext\n".encode()])

    assert [(said[:5], said[-4:], len(said)) for _, _, said, _ in body[1:]] == [
        ("first", "last", 3999),
        ("next", "next", 4),
    ]


def test_of_a_flood_of_redraws_the_last_is_kept():
    [(body, _, _)] = scanned([b"first\n" + b"9%\r" * 30_000 + b"done\r\nnext\n"])

    assert len(body) < 20_010
    assert [said for _, _, said, _ in body[-2:]] == ["done", "next"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-8-sig"])
def test_a_bom_names_the_encoding(encoding):
    saved = (("\ufeff" if encoding.endswith("be") else "") + FAILED.decode().replace("\n", "\r\n")).encode(encoding)

    assert build(saved) == build(FAILED)


@pytest.mark.parametrize("last", [b"", b"\x1b[0m"], ids=["clean", "wrapped"])
def test_where_the_text_is_cut_changes_no_row(monkeypatch, last):
    logs = good_build().encode(), FAILED + last, b"", good_build().encode()
    whole = analysed(*logs)
    monkeypatch.setattr(draft, "PIECE_BYTES", 300)

    assert all(a.equals(b) for a, b in zip(whole, analysed(*logs), strict=True))


def test_a_flood_of_lines_is_thinned_but_keeps_its_cause(monkeypatch):
    monkeypatch.setattr(draft, "PIECE_BYTES", 1 << 20)
    monkeypatch.setattr(draft, "MOST_LINES", 100)
    flood = "step\n" * 30_000
    lines = scan(good_build().encode(), log := failed_build(f"{flood}{HEADER}\n{flood}").encode())

    assert lines.body.height < 25_000
    assert lines.logs["thinned"].to_list() == [False, True]
    assert (build(log)["subject"], build(log)["evidence_line"]) == ("ffi.h", 30_007)


def test_a_flood_of_short_lines_is_thinned_although_it_is_one_piece():
    log = OPENING.encode() + b"x\n" * (draft.MOST_LINES + 1)

    assert len(log) < draft.PIECE_BYTES
    assert scan(log).logs["thinned"].to_list() == [True]


def test_a_frame_keeps_its_text_while_later_batches_are_scanned():
    said = scan(FAILED).body["said"]
    before = said.to_list()

    scan(re.sub(b"[a-z]", b"x", FAILED))

    assert said.to_list() == before
