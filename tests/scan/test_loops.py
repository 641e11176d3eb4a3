"""The byte loops beside a plain reference, and how they are compiled."""

import os
import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import reference

from pipeline.dialects.loader import LANDMARKS
from pipeline.scan import jit, loops
from pipeline.scan.automata import automaton

# It compiles the smallest loop only.
ONE_LOOP = """
import numpy as np
from pipeline.scan import jit, loops
jit.MOST_UNCOMPILED = -1
rows = np.array([[0, 3, 0, 0, 0, 0, 0]])
assert loops.widest(np.frombuffer(bytearray("éa".encode()), np.uint8), rows, 9) == (2, 1)
"""


def python(*arguments, **settings):
    environment = os.environ | {name: str(value) for name, value in settings.items()}
    return subprocess.Popen([sys.executable, *arguments], env=environment, stdout=subprocess.PIPE, text=True)


def output(process):
    printed, _ = process.communicate()
    assert process.returncode == 0
    return printed


def test_the_compiled_loops_agree_with_the_reference_and_stay_in_bounds():
    output(python(Path(reference.__file__), "1", "2000", NUMBA_BOUNDSCHECK=1))


def test_the_uncompiled_loops_agree_with_the_reference(monkeypatch):
    monkeypatch.setattr(jit, "MOST_UNCOMPILED", 1 << 60)

    reference.compare(seed=2, count=200)


def test_a_table_matches_what_its_pattern_matches():
    rng = random.Random(3)
    atoms = ["a", "b", "é", "[ab]", "[-•]", r"\d", r"\s", "(?:a|bé)", "(?i:a)", "(?:a1|a)"]
    for _ in range(300):
        pattern = "".join(rng.choice(atoms) + rng.choice(["", "", "?", "*", "+", "{1,2}"]) for _ in range(3))
        pattern += rng.choice(["b", "$", r"a\b", "[^a]", r"\S+1"])
        table = automaton({1: [pattern]})
        for line in ("".join(rng.choices("aAbé•1 -", k=rng.randint(0, 5))) for _ in range(30)):
            marks, _ = loops._match(line.encode(), 0, len(line.encode()), table, 1)
            assert bool(marks) == bool(re.match(pattern, line, re.ASCII)), (pattern, line)


def test_the_lines_of_the_dialects_make_a_small_table():
    moves, *_ = automaton({1: LANDMARKS.margin_lines + LANDMARKS.inner_lines})

    assert len(moves) < np.iinfo(moves.dtype).max / 8


def test_a_pattern_that_no_table_can_hold_is_refused():
    with pytest.raises(ValueError, match="cannot match ASSERT"):
        automaton({1: ["a(?=b)"]})


def test_a_small_log_is_read_without_numba():
    code = "import sys, pipeline.cli, pipeline.batch as b; b.scan(b'#9 1.0 a\\n' * 999); print('numba' in sys.modules)"

    assert output(python("-c", code)) == "False\n"


def test_cold_processes_fill_the_cache_together_and_a_damaged_one_does_no_harm(tmp_path):
    for process in [python("-c", ONE_LOOP, NUMBA_CACHE_DIR=tmp_path) for _ in range(2)]:
        output(process)

    assert "data loaded" in output(python("-c", ONE_LOOP, NUMBA_CACHE_DIR=tmp_path, NUMBA_DEBUG_CACHE=1))

    [data] = tmp_path.rglob("*.nbc")
    data.write_bytes(data.read_bytes()[:100])
    output(python("-c", ONE_LOOP, NUMBA_CACHE_DIR=tmp_path))


def test_the_loops_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    only_there = {"NUMBA_CACHE_DIR": tmp_path / "file/cache", "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}

    assert "[cache]" not in output(python("-c", ONE_LOOP, NUMBA_DEBUG_CACHE=1, **only_there))
