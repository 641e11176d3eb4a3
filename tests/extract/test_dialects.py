"""Every message of a dialect reads its own examples, and the loader refuses what it does not know."""

import re
import subprocess
import sys
import tomllib
from dataclasses import fields
from pathlib import Path

import polars as pl
import pytest

from pipeline.dialects import syntax
from pipeline.dialects.loader import COMMON_MESSAGES, DIALECTS, LANDMARKS, MESSAGES, USUAL, parse_dialect, starting
from pipeline.dialects.syntax import DialectError
from pipeline.extract.messages import read_messages

LISTS = {dialect.tool: dialect.messages for dialect in DIALECTS} | {
    USUAL.tool: [message for message in USUAL.messages if not message.stands_in] + COMMON_MESSAGES,
    "stand-ins": [message for message in USUAL.messages if message.stands_in],
}
DOC = (Path(__file__).parents[2] / "docs" / "dialects.md").read_text(encoding="utf-8")
# The engine takes its dialects as it is imported.
WITH_OVEN = """
import sys, tomllib
from pipeline.dialects import loader

oven = loader.parse_dialect("oven", "packager", tomllib.loads(sys.argv[1]))
loader.DIALECTS.append(oven)
loader.MESSAGES.extend(oven.messages)

from pipeline.batch import analyse, scan
from pipeline.classify.rule_set import load_rules

for row in analyse(scan(sys.argv[2].encode()), load_rules()).builds.select(sys.argv[3:]).rows():
    print("|", " | ".join(row), "|")
"""
MESSAGE = '[[message]]\nrole = "step"\npattern = "Baking"\nexamples = [{ line = "Baking" }]\n'


@pytest.mark.parametrize("tool", LISTS)
def test_each_message_reads_its_examples_although_others_come_before_it(tool):
    cases = [(message, example) for message in LISTS[tool] for example in message.examples]
    texts = pl.Series([example["line"] for _, example in cases])
    indents = pl.Series([(message.indents or [0])[0] for message, _ in cases])

    for (message, example), read in zip(cases, read_messages(texts, indents, LISTS[tool]).to_dicts(), strict=True):
        wanted = {name: getattr(message, name) for name in ("role", "phase", "fails_in", "verdict", "signs_off")}
        wanted |= {name: value or None for name, value in example.items() if name != "line"}
        assert {name: read[name] for name in wanted} == wanted, example


def test_each_message_has_examples_and_refuses_its_counter_examples():
    for message in MESSAGES:
        lines = [*(example["line"] for example in message.examples), *message.counter_examples]

        assert pl.Series(lines).str.contains(starting([message.pattern])).arg_true().to_list() == list(
            range(len(message.examples))
        ), message.pattern


def test_links_are_kept_for_every_wording_of_a_failed_search():
    searches = [message for message in USUAL.messages if message.role == "unresolved" and message.names == "asked"]
    lines = [example["line"] for message in searches for example in message.examples]

    assert [line.encode().startswith(LANDMARKS.keeps_links) for line in lines] == [True] * 4


@pytest.mark.parametrize(
    ("toml", "complaint"),
    [
        (MESSAGE.replace('"step"', '"stpe"'), "unknown role 'stpe'"),
        (MESSAGE + 'phase = "bake"', "unknown phase 'bake'"),
        (MESSAGE + "end = true", "unknown key 'end'"),
        (MESSAGE + 'ends = "yes"', "ends must be true or false"),
        ("dept = 3\n" + MESSAGE, "unknown key 'dept'"),
        (MESSAGE.replace('pattern = "Baking"', 'pattern = "(?P<nmae>B)"'), "unknown capture 'nmae'"),
        (MESSAGE.replace('pattern = "Baking"', 'pattern = "{NAEM}"'), "unknown fragment {NAEM}"),
        (MESSAGE.replace('examples = [{ line = "Baking" }]', ""), "the key 'examples' is missing"),
    ],
)
def test_a_mistake_is_refused_with_its_file(toml, complaint):
    with pytest.raises(DialectError, match=f"^packagers/oven.toml: {complaint}"):
        parse_dialect("oven", "packager", tomllib.loads(toml))


def test_the_packager_in_the_docs_gives_the_row_that_they_show():
    log, toml = re.findall(r"```\w+\n(.*?)```", DOC, re.DOTALL)
    header, row = re.search(r"^\| (tool .*) \|\n.*\n(.*\n)", DOC, re.MULTILINE).groups()

    assert subprocess.check_output([sys.executable, "-c", WITH_OVEN, toml, log, *header.split(" | ")], text=True) == row


@pytest.mark.parametrize(
    ("heading", "names"),
    [
        (
            "Keys of a dialect",
            {"fragments", *(key.name for key in fields(syntax.Dialect))} - {"tool", "kind", "messages"},
        ),
        ("Keys of a message", {key.name for key in fields(syntax.Message)} - {"tool"}),
        ("Roles", syntax.ROLES),
        ("Verdicts", syntax.VERDICTS),
        ("Captures", syntax.TEXT_CAPTURES + syntax.FLAG_CAPTURES),
    ],
)
def test_the_docs_explain_each_key_role_verdict_and_capture(heading, names):
    section = DOC.split(f"# {heading}\n")[1].split("\n#")[0]

    assert set(re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE)) == set(names)
