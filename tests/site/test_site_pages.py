import tomllib
from datetime import date

import pytest
from archives import REPOSITORY
from demo_lakes import demo_lake
from site_pages import HEADER, ODD_NAMES, Page, dead_links, everything, facts, published
from view_rows import built, cut_off, failed, write_lake

import pipeline
from pipeline.site.charts import chart
from pipeline.site.public import public


def test_a_package_s_page_tells_why_it_fails_what_to_do_and_what_changed(farm_site):
    page = Page(farm_site / "packages/tidewire.html")

    for words in (
        "The latest release, 1.10, fails on Python 3.9, 3.11.",
        "A header file is missing: libpq-fe.h",
        "install libpq-dev",
        f"gcc -c db.c {HEADER['evidence']} compilation terminated.",
        "libpq comes on Monday",
        "linux_armv7l",
        "linux_aarch64",
    ):
        assert words in page.text
    assert "`" not in page.text and "<code>" not in page.text and page.tags.count("mark") == 1
    assert {"https://logs.example/3.txt", "../signatures/00aa.html"} <= {link.geturl() for link in page.links}


def test_the_json_beside_it_has_the_same(farm_site):
    package = facts(farm_site, "tidewire")
    (failure,) = package["failures"]

    assert (package["status"], [release["version"] for release in package["releases"]]) == ("fails", ["1.10", "1.9"])
    assert failure | HEADER == failure and "libpq-dev" in " ".join(failure["commands"])
    assert failure["changes"][0] == {"name": "release", "before": "1.9", "after": "1.10", "suspect": False}


def test_a_signature_s_page_tells_when_it_began_whom_it_hits_and_the_fix(farm_site):
    page = Page(farm_site / "signatures/00aa.html")

    for words in (
        "First seen2 Mar 2025",
        "The latest release fails this way tidewire 1.10",
        "An earlier build failed this way tide 2",
        "1 failed build whose log names no package",
        "libpq comes on Monday",
        "install libpq-dev",
    ):
        assert words in page.text


def test_no_link_is_dead_and_none_leaves_but_to_logs_and_tickets(farm_site):
    outward = {
        link[:2] for path in farm_site.rglob("*.html") for link in Page(path).links if link.scheme or link.netloc
    }

    assert dead_links(farm_site) == []
    assert outward == {("https", "logs.example"), ("https", "tickets.example")}


def test_odd_names_and_log_text_stay_text_and_stay_inside(farm_site):
    pages = [Page(path) for path in farm_site.glob("packages/*_*.html")]

    assert len(pages) == len(ODD_NAMES) and all("<script>document.title" in page.text for page in pages)
    assert sorted(path.name for path in farm_site.parent.iterdir()) == ["lake", "site"]
    for path in farm_site.rglob("*.html"):
        assert Page(path).tags.count("script") == Page(path).tags.count("img") == 1
    assert not any("\x1b" in text or "\u202e" in text for text in everything(farm_site).values())


def test_where_a_package_stands(lake, tmp_path):
    cases = {
        "mended": ("builds", [failed("mended==1"), built("mended==2", day=1)]),
        "retried": ("builds", [failed("retried==1"), built("retried==1", day=1)]),
        "broke": ("fails", [built("broke==1", uses={"cython": "3"}), failed("broke==1", day=1, uses={"cython": "4"})]),
        "by-python": ("partly", [built("by-python==1"), failed("by-python==1", python="3.13")]),
        "by-platform": ("partly", [failed("by-platform==1", platform="a"), built("by-platform==1", platform="b")]),
        "backport": ("builds", [built("backport==1.10"), failed("backport==1.9", day=1)]),
        "no-version": ("fails", [built("no-version==1"), failed("no-version", day=1)]),
        "had-no-version": ("builds", [failed("had-no-version"), built("had-no-version==1", day=1)]),
        "cut": ("unknown", [cut_off("cut==1")]),
        "slow": ("builds", [built("slow==1", survived_class="missing_header", survived_subject="yaml.h")]),
        "named": ("fails", [failed("named==1", "missing_header", subject="yaml.h", labels={"distro": "alpine"})]),
        "outage": ("fails", [failed("outage==1"), failed("outage==1", "disk_full", day=1)]),
    }
    site = tmp_path / "site"
    published(write_lake(lake, [build for _, builds in cases.values() for build in builds]), site)

    assert {name: facts(site, name)["status"] for name in cases} == {name: case[0] for name, case in cases.items()}
    assert [row["error_class"] for row in facts(site, "outage")["failures"] if row["current"]] == ["compile_error"]
    assert "libyaml-dev" in Page(site / "packages/slow.html").text
    assert facts(site, "named")["failures"][0]["commands"] == ["apk add yaml-dev"]
    assert "cython 3 → 4" in Page(site / "packages/broke.html").text
    assert dead_links(site) == []


def test_credentials_the_farm_s_paths_and_other_archives_do_not_appear(lake, tmp_path):
    line = "/home/wilma/farm/src/db.c:1: cannot reach https://ci:hunter2secret@index.example/simple/"
    told = {"evidence": line, "excerpt": line, "subject": "/home/wilma/bin/cc", "signature": "00aa"}
    builds = [
        failed(path="/srv/wilma/1.log", labels={"builder": "wilma"}, **told),
        failed("wilma==1", archive="wilma", day=1, **told),
    ]
    published(write_lake(lake, builds), tmp_path / "site", archive="default")

    text = "".join(everything(tmp_path / "site").values())
    assert "…/db.c:1: cannot reach https://ci:****@index.example/simple/" in text
    assert not any(word in text for word in ("wilma", "hunter2", str(tmp_path)))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('File "/home/al/venv/lib/python3.9/site-packages/a/b.py", line 3', 'File "…/site-packages/a/b.py", line 3'),
        ("gcc -I/srv/farm/include -L/srv/farm/lib 2>/srv/farm/err", "gcc -I…/include -L…/lib 2>…/err"),
        ("creating build/temp.linux/home/al/a.o ..../farm/al/b", "creating build/temp.linux…/a.o ....…/b"),
        ("HOME=/home/al PATH=/usr/bin:/home/al/bin", "HOME=… PATH=/usr/bin:…/bin"),
        ("Processing file:///home/al/work/a/b/src/c.py", "Processing file://…/src/c.py"),
        (r"C:\Users\Al Smith\src\a.c(3): error", "…/a.c(3): error"),
        (r"'D:\\farm\\work\\setup.py'", "'…/setup.py'"),
        ("/usr/../home/al/x.c /tmp/pipeline/al/x.c", "…/x.c …/x.c"),
        ("/usr/include/a/b.h src/a/b.c ../a/b/c https://index.example/a/b/c url: /simple/a/ 1/2/3", None),
    ],
)
def test_a_path_keeps_only_its_end_unless_every_machine_has_it(text, shown):
    assert public(text) == (shown or text)


def test_the_demo_s_site_agrees_with_the_views(tmp_path_factory, tmp_path):
    lake = demo_lake(tmp_path_factory)
    published(lake, tmp_path)
    front = Page(tmp_path / "index.html")

    with pipeline.connect(lake) as connection:
        failing = connection.sql("SELECT package, bool_or(status = 'failed') FROM package_status GROUP BY 1").fetchall()
        rates = connection.sql("SELECT python, failure_rate FROM failure_rate_by_python WHERE python > ''").fetchall()
    assert [(name, facts(tmp_path, name)["status"] in ("fails", "partly")) for name, _ in failing] == failing
    assert all(f"Python {python} {rate:.1%}" in front.text for python, rate in rates)
    assert "Pin setuptools<82" in front.text and "suspect: setuptools 82.0.0" in front.text
    assert "tidewire, since 15 Mar 2026" in front.text
    assert front.tags.count("svg") > 10 and dead_links(tmp_path) == []


def test_a_chart_s_last_column_is_a_whole_one_and_a_gap_stays_a_gap():
    first, last = date(2025, 3, 1), date(2025, 3, 24)

    weeks = chart({last: 1}, {first: 5, date(2025, 3, 18): 3, last: 1}, first, last, most_columns=10)

    assert (weeks.period, weeks.places) == ("week", 4)
    assert weeks.columns == [(0, first, 0, 5, 0), (3, date(2025, 3, 18), 1, 4, 0.25)]


def test_every_class_has_a_title():
    titles, classes = (
        (REPOSITORY / "pipeline" / name).read_text() for name in ("site/titles.toml", "classify/classes.toml")
    )

    assert set(tomllib.loads(titles)) == set(tomllib.loads(classes)) | {"unclassified"}
