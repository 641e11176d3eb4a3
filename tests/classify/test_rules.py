"""The built-in rules prove themselves, and a user's rules are checked before use."""

import json
import re

import polars as pl
import pytest
from piplogs import analysed, build, failed_build, traceback
from view_rows import piplake

from pipeline.classify.rule_set import load_rules
from pipeline.classify.rule_syntax import CLASSES
from pipeline.classify.rules_file import check_rules, read_rules
from pipeline.errors import PiplakeError
from pipeline.scan.keywords import keywords
from pipeline.scan.patterns import capturing_only

RULES = load_rules(None).rules


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)
def test_each_pattern_has_an_example_and_a_keyword(rule):
    assert rule.examples
    assert rule.counter_examples
    lines = pl.Series(
        [re.sub("^ERROR: |^WARNING: ", "", line.strip()) for it in rule.examples for line in it.line.split("\n")]
    )
    for pattern in rule.patterns:
        assert lines.str.contains(rule.runnable(pattern)).any(), f"no example for {pattern}"
        assert keywords(pattern) or rule.where in ("exception", "last_line"), f"would run on every line: {pattern}"


def test_each_rule_matches_its_examples_and_no_counter_example():
    check_rules(RULES)


def in_its_place(rule, example):
    *before, line = example.line.split("\n")
    if rule.where == "tests":
        return f"BUILD START: demo-1.0-py311_0\nTEST START: demo-1.0-py311_0\n{example.line}\nTESTS FAILED: demo"
    if rule.where == "crash":
        frames = "\n  ".join(before) or 'File "pip/x.py", line 1, in run'
        return f"Collecting demo==1.0\nERROR: Exception:\nTraceback (most recent call last):\n  {frames}\n{line}"
    if rule.where == "exception" and before and before[-1].startswith("File "):
        return failed_build(f"Traceback (most recent call last):\n  {before[-1]}\n{line}")
    if rule.where == "exception":
        return failed_build(traceback(line, *before))
    return failed_build(example.line)


def test_no_example_is_taken_by_a_rule_of_another_class():
    # These two tell the requested release from a dependency, which needs a whole search: see test_classify.py.
    cases = [(rule, it) for rule in RULES for it in rule.examples if rule.id != "release-not-found"]
    cases = [
        (rule, it)
        for rule, it in cases
        if not it.line.startswith(("Link ", "Skipping link", "The package", "ERROR: Ignored"))
    ]
    rows = analysed(*(in_its_place(*case) for case in cases)).builds.to_dicts()

    wrong = [
        (rule.id, example.line, row["rule_id"], row["subject"])
        for (rule, example), row in zip(cases, rows, strict=True)
        if row["error_class"] != rule.error_class or example.subject not in (None, row["subject"])
    ]
    assert not wrong, "\n".join(map(str, wrong))


def test_ids_are_unique_and_every_class_has_a_rule():
    assert len({rule.id for rule in RULES}) == len(RULES)
    assert {rule.error_class for rule in RULES} == set(CLASSES) - {"unclassified"}


def test_only_the_subject_is_captured():
    assert capturing_only("subject", r"(a)[(]\((?P<b>b)(?<subject>c)(?i:d)") == r"(?:a)[(]\((?:b)(c)(?i:d)"


MINE = """
[[rule]]
id = "licence-server"
error_class = "no_licence"
error_category = "infrastructure"
pattern = '(licence|license) server (?P<subject>\\S+) is down'
hint = "Start the licence server."
examples = [{ line = "licence server lic1 is down", subject = "lic1" }]
"""


def test_a_users_rule_outranks_the_built_in_ones_and_sees_warnings():
    log = failed_build("warning: licence server lic7 is down\nrunning build\nerror: No space left on device")

    row = build(log, MINE)

    assert (row["error_category"], row["error_class"], row["subject"]) == ("infrastructure", "no_licence", "lic7")
    assert build(log)["error_class"] == "disk_full"


def test_a_users_pattern_needs_no_literal():
    rules = "[[rule]]\nid = 'greek'\nerror_class = 'setup_error'\npattern = '\\p{Greek}{3}'"

    assert build(failed_build("σφάλμα"), rules)["rule_id"] == "greek"


def test_a_rule_that_matches_nothing_changes_no_verdict():
    warnings = "a.c:3:1: warning: cannot tell, an error may follow\n" * 15_000
    log = failed_build(f"{warnings}a.c:1:10: fatal error: ffi.h: No such file or directory\n{warnings}")

    assert build(log, MINE) == build(log) | {"rule_set": load_rules(MINE).id}
    assert build(log)["subject"] == "ffi.h"


def test_a_users_rule_finds_its_line_among_thousands_that_hold_its_keyword():
    others = "licence server lic1 is busy, and it is down to two seats\n" * 1500

    assert build(failed_build(f"{others}licence server lic7 is down\n{others}"), MINE)["subject"] == "lic7"


def test_rule_set_id_follows_what_can_change_a_row():
    mine = load_rules(MINE).id

    assert load_rules("").id == load_rules(None).id != mine
    assert load_rules(MINE.replace("Start the", "Restart the") + "# a comment").id == mine
    assert load_rules(MINE.replace("is down'", "is (down|off)'")).id != mine


def test_rules_saved_on_windows_read_the_same(tmp_path):
    path = tmp_path / "rules.toml"
    path.write_bytes(b"\xef\xbb\xbf" + MINE.replace("\n", "\r\n").encode())

    assert read_rules(path) == MINE


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("is down'", "is (down'", "no valid pattern: unclosed group"),
        ("is down'", "is (?=down)'", "look-around"),
        ("is down'", "is down|'", "matches an empty line"),
        ("hint =", "hnit =", "unknown key 'hnit'"),
        ('error_category = "infrastructure"', "", "unknown class 'no_licence'"),
        ('"no_licence"', '"missing_file"', "belongs to the category packaging"),
        ("lic1 is down", "lic1 is up", "does not match its example"),
        ('subject = "lic1"', 'subject = "lic2"', "finds the subject 'lic1'"),
        ("{ line =", "{ text =", "an example must be"),
        ("hint =", 'counter_examples = ["licence server x is down"]\nhint =', "matches its counter-example"),
        ("hint =", 'tier = "top"\nhint =', "tier must be one of"),
        ("hint =", 'within = "3"\nhint =', "within must be a whole number"),
        ('examples = [{ line = "', 'where = "output"\nexamples = [{ line = "note: ', "lets it see"),
        ("[[rule]]", MINE + "[[rule]]", "has this id"),
    ],
)
def test_a_bad_rule_is_refused_by_name(tmp_path, old, new, complaint):
    (tmp_path / "mine.toml").write_text(MINE.replace(old, new, 1))

    with pytest.raises(PiplakeError, match=f"rule 'licence-server': .*{re.escape(complaint)}"):
        read_rules(tmp_path / "mine.toml")


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b'[[rule]]\npattern = "\\S"', "not valid TOML"),
        (b"[rule]\nid = 'a'", r"under a \[\[rule\]\] line"),
        (b"[[rule]]\npattern = 'a'", "rule 'number 1': it has no id"),
        (MINE.encode("utf-16"), "not UTF-8"),
        (b"#" * (2 << 20), "larger than 1 MiB"),
    ],
    ids=["escape", "table", "nameless", "utf-16", "large"],
)
def test_a_bad_file_is_refused_with_its_name(tmp_path, content, complaint):
    path = tmp_path / "mine.toml"
    path.write_bytes(content)

    with pytest.raises(PiplakeError, match=f"mine.toml.*{complaint}"):
        read_rules(path)


LINK = "Skipping link: frob: https://files.example/demo-1.0.tar.gz"
NOT_FOUND = "ERROR: No matching distribution found for demo==1.0"


def explain_with_a_rule_for(example, folder):
    rule = f"id = 'frob'\nerror_class = 'no_sdist'\npattern = 'frob'\nexamples = [{json.dumps(example)}]"
    (folder / "mine.toml").write_text(f"[[rule]]\n{rule}")
    (folder / "pip.log").write_text(f"Collecting demo==1.0\n  {LINK}\n{NOT_FOUND}\n")
    return piplake("explain", folder / "pip.log", "--rules", folder / "mine.toml", "--json")


@pytest.mark.parametrize(
    "example",
    [
        "Skipping link: frob",
        f"Skipping link: frob\n{NOT_FOUND}",
        LINK,
        "  Found link https://files.example/frob-1.0.tar.gz, version: 1.0",
        "Link requires a different Python (3.9.2 not in: '>=3.12'): https://files.example/frob-1.0.tar.gz",
    ],
)
def test_a_users_rule_for_a_link_that_it_would_not_see_is_refused(tmp_path, example):
    done = explain_with_a_rule_for(example, tmp_path)

    assert done.returncode == 1
    assert "rule 'frob'" in done.stderr and "do not see an index's links" in done.stderr


@pytest.mark.parametrize("example", [f"{LINK}\n{NOT_FOUND}", "Skipping linker check: frob"])
def test_a_users_rule_may_be_about_the_links_of_a_failed_search(tmp_path, example):
    assert json.loads(explain_with_a_rule_for(example, tmp_path).stdout)[0]["rule_id"] == "frob"
