"""Reads a user's rules, and tries their examples with the code that classifies."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from pipeline.classify.matching import candidates, confirmed, subject
from pipeline.classify.rule_set import RuleSet, load_rules
from pipeline.classify.rule_syntax import Rule, RuleError, check_patterns
from pipeline.classify.search import with_release_links
from pipeline.classify.window import output_lines, structure
from pipeline.dialects.loader import LANDMARKS
from pipeline.errors import PiplakeError
from pipeline.scan.scanner import Landmarks, Scanner

LARGEST_RULES_FILE = 1 << 20
_STAMP, _OPENING = "2025-03-01T10:00:00,000 ", "Running command python setup.py"
_ABOUT_LINKS = (
    "Rules do not see an index's links, except those to the files of a release that pip then fails to find. For a rule "
    "about these, give a whole link, and end the example with pip's line 'ERROR: No matching distribution found for X'."
)


def read_rules(path: Path) -> str:
    """The text of a user's rules, checked."""
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_RULES_FILE + 1)
        if len(content) > LARGEST_RULES_FILE:
            raise PiplakeError("it is larger than 1 MiB, the limit for rules")
        text = content.decode("utf-8-sig").replace("\r\n", "\n")
        check_rules([rule for rule in load_rules(text).rules if rule.is_users])
    except UnicodeDecodeError as error:
        raise PiplakeError(f"{path} is not UTF-8, as TOML must be (byte {error.start}). Save it as UTF-8.") from None
    except OSError as error:
        raise PiplakeError(f"cannot read the rules in {path}: {error.strerror}") from None
    except PiplakeError as error:
        raise PiplakeError(f"{path}: {error}") from None
    return text


def check_rules(rules: Sequence[Rule]) -> None:
    """Each pattern compiles, each example matches with its subject, and no counter-example does."""
    for rule in rules:
        check_patterns(rule)
    examples = [(rule, example) for rule in rules for example in rule.examples]
    counter_examples = [(rule, line) for rule in rules for line in rule.counter_examples]
    found = _subjects(rules, [*((rule, example.line) for rule, example in examples), *counter_examples])
    for number, (rule, example) in enumerate(examples):
        if number not in found:
            if _has_line(example.line, LANDMARKS.links):
                raise RuleError(rule.id, f"it does not match its example: {example.line}\n{_ABOUT_LINKS}")
            where = "" if rule.where == "any_line" else f" among the lines that where = '{rule.where}' lets it see"
            raise RuleError(rule.id, f"it does not match its example{where}: {example.line}")
        if example.subject not in (None, found[number]):
            problem = f"it finds the subject {found[number]!r}, not {example.subject!r}"
            raise RuleError(rule.id, f"{problem}, in: {example.line}")
    for number, (rule, line) in enumerate(counter_examples, len(examples)):
        if number in found:
            raise RuleError(rule.id, f"it matches its counter-example: {line}")


def _subjects(rules: Sequence[Rule], cases: list[tuple[Rule, str]]) -> dict[int, str | None]:
    """By the number of each case in which its rule matches. A case is the whole output of a failed command."""
    if not cases:
        return {}
    scanner = Scanner(Landmarks(openings=(_OPENING.encode(),), links=LANDMARKS.links, kept_links=LANDMARKS.links))
    for rule, text in cases:
        scanner.add(_as_log(rule, text))
    lines = scanner.finish()
    at, key = pl.col("index"), pl.col("key")
    spans = lines.body.with_row_index().group_by(key="log").agg(first=at.min(), end=at.max() + 1).sort("key")
    in_crash = pl.lit(pl.Series([rule.where == "crash" for rule, _ in cases])).gather(key)
    spans = spans.with_columns(
        package=pl.lit(None, pl.String),
        gave_up_at=pl.lit(None, pl.UInt32),
        crash_at=pl.when(in_crash).then("first"),
        testing=True,
    )
    # Links show only in a failed search. The built-in examples take one for granted, and a user's must show it.
    searched = pl.Series([not rule.is_users or _has_line(text, LANDMARKS.keeps_links) for rule, text in cases])
    lines = lines._replace(links=lines.links.filter(pl.lit(searched).gather("log")))
    searches = spans.with_columns(release_unresolved=True, none_usable=True, version=pl.lit(None, pl.String))
    window = with_release_links(output_lines(lines, spans, keep_noise=True), searches, lines)
    window = structure(window.filter(pl.col("line") > 1), spans, keep_noise=True)
    # An example names no package.
    rule_set = RuleSet("", tuple(replace(rule, own_package=None) for rule in rules))
    owner = pl.lit(pl.Series([rule.id for rule, _ in cases])).gather(key)
    tried = candidates(window, rule_set).filter(pl.lit(rule_set.matchers["rule_id"]).gather("matcher") == owner)
    hits = confirmed(tried, spans, lines, rule_set).unique("key", keep="first", maintain_order=True)
    return dict(hits.select("key", subject=subject(hits)).iter_rows())


def _has_line(text: str, starts: tuple[bytes, ...]) -> bool:
    return any(line.lstrip().startswith(starts) for line in text.encode().split(b"\n"))


def _as_log(rule: Rule, text: str) -> bytes:
    lines = text.split("\n")
    if rule.where == "exception" and not any(line.lstrip().startswith('File "') for line in lines):
        lines = ['  File "setup.py", line 1, in <module>', *(f"    {line}" for line in lines[:-1]), lines[-1]]
    return "".join(f"{_STAMP}{line}\n" for line in [_OPENING, *lines]).encode()
