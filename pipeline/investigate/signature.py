"""All that the lake knows of one signature: its incident, its builds and what to do."""

from collections.abc import Iterator

from pipeline.advice import Advice
from pipeline.errors import PiplakeError
from pipeline.investigate import account
from pipeline.investigate.lookup import archive_condition, brief_rows, whole_row
from pipeline.investigate.show import acknowledgement, advice_for
from pipeline.lake.literals import literal
from pipeline.lake.views import script
from pipeline.query.results import text_table
from pipeline.query.rows import OpenLake, Row, matching
from pipeline.terminal import counted

_LISTED = 10
_STATES = {"new": "began on the latest day", "ongoing": "goes on", "over": "is over"}


class Signature:
    """With the builds of its latest incident, or all that have it if it is part of none."""

    def __init__(self, lake: OpenLake, signature: str, archive: str | None) -> None:
        self._lake, self._id = lake, signature
        lake.add_views()
        scope, own = archive_condition(archive), literal(signature)
        judged = _as_check_sees_it(lake)
        incidents = judged.rows(f"FROM incidents WHERE {scope} AND list_contains(signatures, {own}) LIMIT 1")
        self._incident = next(iter(incidents), None)
        if incident := self._incident:
            self._builds = brief_rows(
                judged,
                f"{matching(incident, 'archive')} AND signature IN ({', '.join(map(literal, incident['signatures']))}) "
                f"AND date BETWEEN '{incident['first_day']}' AND '{incident['last_day']}'",
            )
        else:
            self._builds = brief_rows(lake, f"{scope} AND signature = {own}")
        self.sample = whole_row(lake, [build for build in self._builds if build["signature"] == signature][-1])
        self._advice: Advice = advice_for(lake, self.sample)

    def as_json(self) -> Row:
        days = sorted(filter(None, (build["date"] for build in self._builds))) or [None]
        return {
            "signature": self._id,
            **{name: self.sample[name] for name in ("error_class", "subject", "evidence")},
            "first_day": days[0],
            "last_day": days[-1],
            **{name: (self._incident or {}).get(name) for name in ("state", "suspect")},
            "packages": len({build["package"] for build in self._builds} - {None}),
            **self._advice.as_json(),
            "builds": self._builds,
        }

    def as_text(self) -> Iterator[str]:
        facts, incident = self.as_json(), self._incident
        hit = f"{counted(len(self._builds), 'failure')} of {counted(facts['packages'], 'package')}"
        yield f"Signature {self._id}: {hit}"
        others = [it for it in incident["signatures"] if it != self._id] if incident else []
        yield from account.facts(
            {
                "cause": account.cause(facts["error_class"], facts["subject"]),
                "incident": incident and f"{_STATES[incident['state']]}, in archive {incident['archive']}",
                "joins": others and counted(len(others), "other signature"),
                "first day": facts["first_day"],
                "last day": facts["last_day"],
                "suspect": facts["suspect"],
                "builder": incident and incident["builder"],
                "known": acknowledgement(self._lake, self.sample),
                **account.what_to_do(self._advice),
            }
        )
        yield "\nThe latest builds; --json lists all:" if len(self._builds) > _LISTED else "\nBuilds:"
        yield from (f"  {line}" for line in text_table([_cells(build) for build in self._builds[::-1][:_LISTED]]))
        yield from account.evidence(self.sample)


def find_signature(lake: OpenLake, start: str, archive: str | None) -> Signature | None:
    """The one that starts so."""
    # A few digits are far more likely a build's id.
    if not start.isalnum() or (start.isdecimal() and len(start) < 4):
        return None
    found = lake.rows(f"""
        SELECT DISTINCT signature FROM builds
        WHERE starts_with(signature, {literal(start)}) AND {archive_condition(archive)} ORDER BY signature LIMIT 2
    """)
    names = [row["signature"] for row in found]
    if len(names) > 1 and start not in names:
        raise PiplakeError(
            f"{start} is the start of several signatures, such as {' and '.join(names)}\nGive more of it."
        )
    return Signature(lake, names[0], archive) if names else None


def _as_check_sees_it(lake: OpenLake) -> OpenLake:
    """A build with no date has its file's day there, so the incident of any alert is found."""
    judged = lake._replace(connection=lake.connection.cursor())
    judged.connection.execute("SET enable_progress_bar = false")
    judged.connection.execute("CREATE TEMP MACRO _archive() AS NULL::VARCHAR")
    judged.connection.execute("CREATE TEMP MACRO _last_day() AS NULL::DATE")
    judged.connection.execute(script("morning/scope"))
    return judged


def _cells(build: Row) -> dict[str, str | int | None]:
    return {
        "build": str(build["log_id"] if build["build_id"] is None else build["build_id"]),
        "release": account.release(build),
        "python": build["python"],
        "started": account.when(build),
    }
