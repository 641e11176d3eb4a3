"""All that the lake knows of one build: as text, or as a bug report for the package's author."""

from collections.abc import Iterator

from pipeline.advice import Advice
from pipeline.advice.facts import cause_is_cut_off
from pipeline.advice.in_lake import advise_all
from pipeline.investigate import account, runs
from pipeline.investigate.draft_rule import draft_rule
from pipeline.investigate.stored import is_plain_file, state_of_file, stored_log
from pipeline.query import markdown
from pipeline.query.rows import OpenLake, Row, matching
from pipeline.terminal import counted

_LAST_EVENTS = 10


def advice_for(lake: OpenLake, build: Row) -> Advice:
    if build["outcome"] == "failure":
        lake.add_views()
    return advise_all(lake.rows, [build], lake.user_rules)[0]


def as_text(lake: OpenLake, build: Row) -> Iterator[str]:
    events = log_events(lake, build)
    phases = runs.phases(events, build["run"])
    yield from account.verdict(build, advice_for(lake, build), phases)
    state = state_of_file(lake, build)
    took = None if build["duration_s"] is None else f"took {account.duration(build['duration_s'])}"
    yield from account.facts(
        {
            "platform": build["platform"],
            "built with": ", ".join(f"{name} {version}" for name, version in requirements(lake, build).items()),
            "started": ", ".join(filter(None, (account.when(build), took))),
            "job": _failed_job(lake, build),
            "labels": ", ".join(f"{key}={value}" for key, value in (build["labels"] or {}).items()),
            "build": _identity(lake, build),
            "log": build["path"] + (f"\nThe file {state}." if state else ""),
            "since": _built_since(lake, build),
            "signature": build["signature"] and _signature(lake, build),
            "known": build["signature"] and acknowledgement(lake, build),
        }
    )
    if phases:
        yield "\nPhases:"
        for name, seconds, ended in phases:
            yield f"  {name:<22}{'' if seconds is None else account.duration(seconds):>12}  {ended or ''}".rstrip()
    if ending := _ending(lake, build, events):
        yield from account.evidence(build, ending)
    else:
        yield from account.evidence(build)
        own = [event for event in events if event["run"] == build["run"]]
        if account.breaks_off(build) and not build["excerpt"] and own:
            yield "\nThe last lines that the lake has:"
            yield from (f"  {event['line']:>5}  {event['message']}" for event in own[-_LAST_EVENTS:])
    if build["error_class"] == "unclassified" and (rule := draft_rule(build)):
        yield "\nA draft rule. Add it to your rules file, and try it: piplake reclassify --rules FILE --dry-run\n"
        yield rule


def job_as_text(log: Row) -> Iterator[str]:
    """Of a log that holds no build."""
    yield from account.job(log, [])
    yield from account.facts({"log": log["path"]})


def as_markdown(lake: OpenLake, build: Row) -> Iterator[str]:
    """It is for people outside the farm, so it has none of the farm's ids, labels or notes."""
    code, events = markdown.code, log_events(lake, build)
    ended = {"failure": "fails to build", "success": "builds", "incomplete": "did not finish building"}
    python = f" on Python {code(build['python'])}" if build["python"] else ""
    yield f"## {code(account.release(build))} {ended[build['outcome']]}{python}\n"
    if build["transient"] or cause_is_cut_off(build):
        yield "**This may be the builder's fault, and not the package's. Build it again before you report it.**\n"
    facts = {
        "Release": account.release(build),
        "Python": build["python"],
        "Platform": build["platform"],
        "Tool": account.tool(build),
        "Build backend": build["backend"],
        "Date": build["date"],
        "Failed in": account.last_phase(build, runs.phases(events, build["run"])),
        "Failed requirement": build["failed_requirement"],
        "Cause": account.cause(build["error_class"], build["subject"]),
        "Built without an extension, because of": account.cause(build["survived_class"], build["survived_subject"]),
    }
    yield from (f"- {label}: {code(value)}" for label, value in facts.items() if value)
    if installed := requirements(lake, build):
        yield "- Build requirements: " + ", ".join(code(f"{name}=={version}") for name, version in installed.items())
    if note := account.note(build):
        yield f"\n{note}"
    if build["evidence"]:
        yield f"\nThe line that shows it:\n\n{markdown.code_block(build['evidence'])}"
    if build["excerpt"]:
        yield f"\nFrom the build's log:\n\n{markdown.code_block(build['excerpt'])}"
    elif ending := "\n".join(_ending(lake, build, events)):
        yield f"\nThe last lines of the log:\n\n{markdown.code_block(ending)}"


def requirements(lake: OpenLake, build: Row) -> dict[str, str]:
    """The version of each build requirement, in the order of their names."""
    rows = lake.rows(
        f"SELECT name, version FROM requirements WHERE {matching(build, 'month', 'log_id', 'run')} ORDER BY name"
    )
    return {row["name"]: row["version"] for row in rows}


def log_events(lake: OpenLake, build: Row) -> list[Row]:
    """Of all runs of the build's log. Where one line starts and ends a phase, the start comes first."""
    return lake.rows(f"FROM events WHERE {matching(build, 'month', 'log_id')} ORDER BY line, kind DESC")


def _ending(lake: OpenLake, build: Row, events: list[Row]) -> list[str]:
    """The last lines of a build that breaks off, if its file is at hand."""
    if not account.breaks_off(build) or state_of_file(lake, build) or not is_plain_file(lake, build):
        return []
    # Imported only here, as they need Polars.
    from pipeline.batch import scan
    from pipeline.investigate.last_lines import last_lines

    return last_lines(scan(stored_log(lake, build)), runs.own_lines(events, build["run"]))


def _failed_job(lake: OpenLake, build: Row) -> str | None:
    this_log = matching(build, "month", "log_id")
    logs = lake.rows(f"SELECT failed_step FROM logs WHERE {this_log} AND status = 'ingested' AND outcome = 'failure'")
    if logs and logs[0]["failed_step"]:
        return f"failed in the step {logs[0]['failed_step']}"
    return "failed" if logs and build["outcome"] != "failure" else None


def _identity(lake: OpenLake, build: Row) -> str:
    rows = lake.rows(f"SELECT run FROM builds WHERE {matching(build, 'month', 'log_id')}")
    name = f"log_id {build['log_id']}" if build["build_id"] is None else build["build_id"]
    run = f", run {build['run']} of {len(rows)} (--run N shows another)" if len(rows) > 1 else ""
    return f"{name} in archive {build['archive']}{run}"


def _built_since(lake: OpenLake, build: Row) -> str | None:
    if build["outcome"] != "failure" or not build["package"]:
        return None
    cures = lake.rows(f"SELECT unnest(cure) FROM _cured() WHERE {matching(build, 'package', 'log_id', 'run')}")
    if not cures:
        return None
    (cure,) = lake.rows(f"FROM builds WHERE {matching(cures[0], 'log_id', 'run')}")
    what = "It" if cure["version"] == build["version"] else f"Release {cure['version']}"
    day = f" on {cure['date']}" if cure["date"] else ""
    return f"{what} has built{day}: {account.build_name(cure)}"


def _signature(lake: OpenLake, build: Row) -> str:
    (alike,) = lake.rows(f"""
        SELECT count(*) AS builds, count(DISTINCT package) AS packages, min(date) AS first, max(date) AS last
        FROM builds WHERE {matching(build, "signature")} AND NOT ({matching(build, "log_id", "run")})
    """)
    if not alike["builds"]:
        return f"{build['signature']}, which no other build has"
    days = "" if not alike["first"] else f", {' to '.join(sorted({alike['first'], alike['last']}))}"
    others = f"{counted(alike['builds'], 'other build')} of {counted(alike['packages'], 'package')}"
    return f"{build['signature']}, shared by {others}{days}"


def acknowledgement(lake: OpenLake, build: Row) -> str | None:
    signature = matching(build, "signature")
    if not lake.rows(f"FROM acknowledgements WHERE {signature}"):
        return None
    known = lake.rows(f"SELECT note, url, until, expired FROM known_issues WHERE {signature}")[0]
    until = f" until {known['until']}" if known["until"] else ""
    ended = ", which has passed" if known["until"] else " for a trouble that is over"
    heading = f"acknowledged{until}{ended if known['expired'] else ''}"
    return "\n".join(filter(None, (heading, known["note"], known["url"])))
