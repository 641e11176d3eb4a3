"""Publishes a lake, and reads the pages back."""

import json
from html.parser import HTMLParser
from urllib.parse import urlsplit

from view_rows import batch, built, failed

from pipeline.site.publish import publish

MARKUP = '<script>document.title = "run"</script><img src=x onerror="document.title = 1">\u202e\x1b[2J'
ODD_NAMES = ["../../escape", "a/b", "Index", "ü", "W" * 300, MARKUP.replace("=", ":"), "_config", "a b#c?d"]
HEADER = {
    "subject": "libpq-fe.h",
    "signature": "00aa",
    "evidence": "db.c:9:10: fatal error: libpq-fe.h: No such file or directory",
    "evidence_line": 41,
    "excerpt": "gcc -c db.c\n  db.c:9:10: fatal error: libpq-fe.h: No such file or directory\ncompilation terminated.",
}
FARM = [
    built("tidewire==1.9", platform="linux_armv7l", uses={"setuptools": "80", "wheel": "1"}),
    built("tidewire==1.9", platform="linux_aarch64"),
    failed("tidewire==1.10", "missing_header", day=2, uses={"setuptools": "81", "wheel": "1"}, **HEADER),
    failed("tidewire==1.10", "missing_header", "3.9", day=3, **HEADER),
    failed("tide==2", "missing_header", day=1, **HEADER),
    built("tide==2", day=2),
    failed("", "missing_header", day=None, **HEADER),
    failed("blocked==1", "dependency_unresolved", failed_requirement="never-built", signature="00bb"),
    failed("silent==1", "unclassified"),
    *batch(8, 0, day=3),
    *(
        failed(f"{name}==1{MARKUP}", evidence=MARKUP, excerpt=MARKUP, subject=MARKUP, signature="../x")
        for name in ODD_NAMES
    ),
]


def published(lake, site, archive=None, log_url=None):
    return publish(lake, site, archive, log_url, lambda done, total: None)


def facts(site, package):
    return json.loads((site / "packages" / f"{package}.json").read_text())


def everything(site):
    return {str(path.relative_to(site)): path.read_text() for path in site.rglob("*") if path.is_file()}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.path, self.text, self.links, self.ids, self.tags = path, "", [], set(), []
        self.feed(path.read_text())
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.append(tag)
        self.ids.add(attributes.get("id"))
        self.links += [urlsplit(attributes[name]) for name in ("href", "src") if name in attributes]

    def handle_data(self, data):
        self.text += data


def dead_links(site):
    pages = {path.resolve(): Page(path) for path in site.rglob("*.html")}
    dead = []
    for path, page in pages.items():
        for link in (link for link in page.links if not link.scheme):
            target = (path.parent / link.path).resolve() if link.path else path
            is_there = target.is_file() and target.is_relative_to(site.resolve())
            if not is_there or (link.fragment and link.fragment not in pages[target].ids):
                dead.append((path.name, link.geturl()))
    return dead
