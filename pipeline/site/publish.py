"""Writes the site: packages, then signatures, and last the pages that lead to them."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pipeline.errors import UsageError
from pipeline.lake.views import script
from pipeline.query.rows import Row
from pipeline.report.formats import as_json
from pipeline.report.samples import check_log_url
from pipeline.secrets import masked_text
from pipeline.site import front
from pipeline.site.accounts import Accounts
from pipeline.site.charts import chart
from pipeline.site.folder import Folder, open_folder
from pipeline.site.packages import packages
from pipeline.site.pages import Pages
from pipeline.site.public import file_name
from pipeline.site.source import Source, open_source


@dataclass
class Summary:
    index: str
    packages: int
    signatures: int
    written: int
    unchanged: int
    removed: int
    in_the_way: list[str]  # files of somebody else's, where a page would have gone


class Entry(NamedTuple):
    """A package in a list of them."""

    file: str
    name: str
    status: str
    version: str | None
    error_class: str | None


def publish(
    lake: Path, target: Path, archive: str | None, log_url: str | None, progress: Callable[[int, int | None], None]
) -> Summary:
    if log_url is not None:
        if masked_text(log_url) != log_url:
            raise UsageError("--log-url holds a credential, which every reader would see\nNothing was written.")
        check_log_url(log_url)
    with open_source(lake, archive) as source, open_folder(target) as folder:
        site = _Site(source, folder, log_url, progress)
        site.write_packages()
        site.write_signatures()
        site.write_front()
        folder.finish()
    counts = len(site.entries), len(site.signatures), folder.written, folder.unchanged, folder.removed
    return Summary(str(target / "index.html"), *counts, folder.in_the_way)


class _Site:
    def __init__(
        self, source: Source, folder: Folder, log_url: str | None, progress: Callable[[int, int | None], None]
    ) -> None:
        # First, as these need the most memory, and the tables of `prepare` keep theirs.
        self._incidents, self._fixes = front.incidents(source), front.fixes(source)
        source.prepare(has_log_links=log_url is not None)
        names = {row["package"] for row in source.rows("SELECT DISTINCT package FROM shown")}
        self._total = len(names) + source.count("FROM signature_samples")
        self._source, self._folder, self._progress = source, folder, progress
        self._accounts, self._pages = Accounts(source, log_url), Pages(source.archives, names)
        self._hit: defaultdict[str, dict[str, Entry]] = defaultdict(dict)  # by signature and file
        self.entries: list[Entry] = []
        self.signatures: dict[str, Row] = {}

    def write_packages(self) -> None:
        for name, facts in packages(self._source, self._accounts):
            file = file_name(name)
            self._folder.put(f"packages/{file}.html", self._pages.render("package.html", file=file, **facts))
            self._folder.put(f"packages/{file}.json", as_json(facts))
            causes = [row["error_class"] for row in facts["failures"] if row["current"] and row["status"] == "failed"]
            entry = Entry(file, facts["package"], facts["status"], facts["version"], next(iter(causes), None))
            self.entries.append(entry)
            for failure in facts["failures"]:
                status = "fails" if failure["current"] and failure["status"] == "failed" else "earlier"
                self._hit[failure["signature"]].setdefault(
                    file, entry._replace(status=status, version=failure["version"])
                )
            self._advance()

    def write_signatures(self) -> None:
        incidents = {signature: row for row in reversed(self._incidents) for signature in row["signatures"]}
        for row in self._source.rows(script("site/signatures")):
            signature, account = row["signature"], self._accounts.of(row["sample"])
            hit = list(self._hit.pop(signature, {}).values())
            days = {day["day"]: day["failures"] for day in row["days"]}
            page = self._pages.render(
                "signature.html",
                **row,
                account=account,
                hit=hit,
                incident=incidents.get(signature),
                history=chart(days, None, row["first_seen"], row["last_seen"], 90) if len(days) > 1 else None,
            )
            self._folder.put(f"signatures/{file_name(signature)}.html", page)
            self.signatures[signature] = {
                "signature": signature,
                "failing": sum(entry.status == "fails" for entry in hit),
                "failures": row["failures"],
                "evidence": (account["evidence"] or "")[:200],
                **{name: account[name] for name in ("error_class", "subject", "acknowledgement")},
            }
            self._advance()

    def write_front(self) -> None:
        put, render = self._folder.put, self._pages.render
        by_initial = defaultdict(list)
        for entry in self.entries:
            by_initial[entry.file[0] if entry.file[0].isalpha() else "0-9"].append(entry)
        initials = sorted(by_initial)
        for initial, entries in by_initial.items():
            put(f"browse/{initial}.html", render("browse.html", initial=initial, initials=initials, entries=entries))
        # A script and not JSON, since a page that is opened from a folder may fetch nothing.
        found = [
            [entry.name, entry.status, entry.error_class or "", *[entry.file] * (entry.file != entry.name)]
            for entry in self.entries
        ]
        put("packages.js", f"piplakePackages({json.dumps(found, separators=(',', ':'))});\n")
        for name in ("site.css", "site.js", "icon.svg"):
            put(name, render(name))
        widest = sorted(self.signatures.values(), key=lambda row: (-row["failing"], -row["failures"], row["signature"]))
        page = render(
            "index.html",
            statuses=Counter(entry.status for entry in self.entries),
            initials=initials,
            rates=front.rates(self._source),
            incidents=self._incidents,
            fixes=self._fixes,
            signatures=self.signatures,
            widest=widest[: front.MOST_LISTED],
            most=front.MOST_LISTED,
        )
        put("index.html", page)

    def _advance(self) -> None:
        self._progress(len(self.entries) + len(self.signatures), self._total)
