import json
import re
from datetime import date, datetime, timedelta

import pytest
from markdown_it import MarkdownIt
from report_pages import HOSTILE, KNOWN, MORNING, Page, hostile_builds
from view_rows import built, cut_off, database, failed, morning_of, piplake, write_lake

from pipeline.errors import UsageError
from pipeline.report import figures, formats
from pipeline.report.samples import check_log_url

FOR_PEOPLE = ("html", "markdown", "text")
LOG_URL = "https://farm.example/logs/{build_path}.txt.gz"


def facts(builds, known=(), log_url=None, **scope):
    return figures.gather(morning_of(database(builds, acknowledgements=known), **scope), log_url)


def page(builds, **options):
    return Page(formats.report(facts(builds, **options)))


def as_html(markdown):
    return MarkdownIt("commonmark").enable("table").render(markdown)


def words(found, format):
    text = formats.report(found, format)
    return " ".join(text.split()) if format == "text" else Page(as_html(text) if format == "markdown" else text).text


def test_the_report_sets_the_latest_day_against_the_month_and_says_what_to_do():
    report = page(MORNING)

    assert "Monday 10 March 2025 11 of 12 finished builds failed, more than usual" in report["header"]
    assert "The farm is to blame for 10, the packages for 1." in report["header"]
    assert report["latest-rate"].startswith("91.7%") and report["usual-rate"].startswith("10.0%")
    assert "disk_full hit 10 builds of 10 packages" in report["alerts"]
    assert "disk_full: 10, expected 0.0 No space left" in report["causes"]
    assert "missing_header" not in report["causes"]
    assert re.search(
        "Retry after disk_full: 10 packages.* Install libpq-dev: 5 .*apt install libpq-dev", report["fixes"]
    )
    assert "unknown for 1.6%" in report["pythons"]
    assert "apt install libpq-dev" in report["install"]
    assert "unlucky0 1 on Python 3.11" in report["retry"] and "2 more" in report["retry"]
    assert "tide 1.10 fails with compile_error on Python 3.11. Release 1.9 built." in report["regressions"]
    assert "undeclared" in report["signatures"] and "missing_header" not in report["signatures"]


def test_every_format_has_every_sentence_of_the_page():
    found = facts(MORNING, KNOWN, LOG_URL)
    report = Page(formats.report(found))
    sections = ("fixes", "alerts", "causes", "pythons", "install", "retry", "regressions", "signatures", "known")

    for format in ("markdown", "text"):
        rest = iter(re.findall(r"\w+", words(found, format)))
        assert all(word in rest for name in sections for word in re.findall(r"\w+", report[name])), format
        assert "The farm is to blame for 10, the packages for 1." in words(found, format)
        assert "91.7%!" in words(found, format)
    as_json = json.loads(formats.report(found, "json"))
    assert (as_json["date"], as_json["blame"]) == ("2025-03-10", {"farm": 10, "packages": 1, "known": 1})
    assert as_json["alerts"][0]["sample"]["show"] in report["alerts"]


def test_what_built_again_is_told_with_what_changed():
    report = page([failed("a==1", day=-3), built("a==2"), failed("b==1", "test_failure"), built("b==1")])

    assert "a 2 builds on Python 3.11 after compile_error, 3 days later. Changed: release 1 → 2." in report["fixed"]
    assert "after test_failure, the same day. Nothing changed: it is flaky." in report["fixed"]


def test_an_incident_stays_in_the_report_when_it_is_over():
    report = page([*MORNING, built("x==1", day=10), built("y==1", day=11)])

    assert "Over. Spike on 10 Mar. disk_full" in report["earlier"]


def test_a_known_issue_is_folded_away():
    report = page(MORNING, known=KNOWN)

    assert "Already known: 1" in report["header"] and "details" in report.tags
    assert "upstream knows: compile_error, 1 on 10 Mar, 1 in all" in report["known"]
    assert "https://bugs.example/7" in report.links
    assert not any("undeclared" in report[name] for name in ("alerts", "causes", "regressions", "signatures"))
    assert "undeclared" in page(MORNING, known=[KNOWN[0] | {"until": date(2025, 3, 9)}])["alerts"]


def test_a_release_is_listed_once_with_its_pythons_and_marked_if_it_has_wheels_to_lose():
    builds = [failed("b==1", "disk_full", python) for python in ("3.11", None, "3.9")]
    report = page([built("a==1", "3.9"), failed("a==1", "disk_full"), *builds])

    assert re.search(r"b 1 on Python 3.9, 3.11, unknown: disk_full, 1 Mar\. \(.* a 1 .* Has wheels", report["retry"])


def test_a_past_morning_does_not_advise_to_requeue_what_has_built_since():
    report = page([failed("a==1", "disk_full"), built("a==1", day=1)], day=date(2025, 3, 1))

    assert re.search(r"a 1 on Python .* Has wheels", report["retry"])


def test_a_past_morning_knows_nothing_of_later_days_or_other_farms():
    builds = [*MORNING, failed("elsewhere==1", day=-1, archive="other")]

    report = page(builds, day=date(2025, 2, 28), archive="default")

    assert "28 February 2025 at default 5 of 50 finished" in report["header"]
    assert not re.search("unlucky|tide|elsewhere", report.text)
    assert "There were no builds on this day" in page(builds, day=date(2025, 3, 5))["header"]


@pytest.mark.parametrize("moment", [datetime(1969, 12, 31), datetime.now() + timedelta(days=30), datetime(9999, 1, 1)])
def test_a_wrong_clock_does_not_move_the_report(moment):
    wrong = failed("pi==1", "disk_full", started_at=moment, date=moment.date())
    report = page([*MORNING, wrong])

    assert "10 March 2025 11 of 12" in report["header"] and "believable date: 1." in report["footer"]
    assert "All builds 1 of 1" in page([wrong])["header"]


@pytest.mark.parametrize(
    ("builds", "headline"),
    [
        ([], "No builds yet"),
        ([built()], "0 of 1 finished builds failed."),
        ([built(day=-1), failed()], "1 of 1 finished builds failed: too few to compare"),
        ([cut_off(), cut_off(day=-1)], "No build reached a verdict"),
        ([cut_off(), failed(day=-1), failed(day=-5)], "No build reached a verdict"),
        ([failed("", "missing_tool", None, None), failed("a", "missing_tool", None, None)], "2 of 2"),
        ([failed(day=-700), failed("a==1", "disk_full", day=None), built("b==1", archive="other")], "0 of 1"),
    ],
)
def test_thin_data_still_makes_a_report(builds, headline):
    found = facts(builds)

    for format in FOR_PEOPLE:
        assert headline in words(found, format)
        assert not re.search(r"\b(None|nan)\b", formats.report(found, format))


def test_no_link_mention_or_markup_comes_from_a_log():
    found = facts(MORNING + hostile_builds(), [{"signature": HOSTILE + "known", "note": HOSTILE}])

    markdown = Page(as_html(formats.report(found, "markdown")))
    plain = formats.report(found, "text")

    assert "table" in markdown.tags and not markdown.tags & {"a", "img", "script"}
    assert "@all" in markdown.text and not re.search("@all|evil|script", markdown.outside_code)
    assert "evil" in plain and not re.search(r"://|www\.|@all|<!|\x1b|\u202e|^# own", plain, re.MULTILINE)
    assert HOSTILE in {row["sample"]["evidence"] for row in json.loads(formats.report(found, "json"))["causes"]["rows"]}


def test_each_sample_leads_to_its_log():
    builds = [failed(build_id=16011502), failed("b==1", "no_sdist", build_id=None, run=2, path="/logs/a b#(1).log")]

    by_id, by_path = page(builds, log_url=LOG_URL), page(builds, log_url="https://farm.example{path}")

    assert "build 16011502: piplake show 16011502" in by_id["causes"] and "piplake show 2 --run 2" in by_id["causes"]
    assert by_id.links == {"https://farm.example/logs/0000/1601/1502.txt.gz"}
    assert "https://farm.example/logs/a%20b%23%281%29.log" in by_path.links


@pytest.mark.parametrize(
    "template", ["https://x/", "https://x/{id}", "https://x/{path", "{path}", "https://x/{path.a}"]
)
def test_a_template_that_makes_no_link_is_refused(template):
    with pytest.raises(UsageError, match="build_path"):
        check_log_url(template)


def test_only_the_page_goes_to_a_file_by_default(lake, tmp_path):
    write_lake(lake, MORNING)

    def report(*options):
        return piplake("report", *options, "--lake", lake, cwd=tmp_path, check=True).stdout

    assert json.loads(report("--format", "json", "--date", "2025-02-28"))["today"]["failures"] == 5
    assert report("--out", "-").startswith("<!doctype html>") and list(tmp_path.iterdir()) == [lake]
    assert report() == "" and (tmp_path / "report.html").exists()


def test_a_missing_lake_leaves_no_report(tmp_path):
    done = piplake("report", "--lake", "nowhere", cwd=tmp_path)

    assert (done.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "nowhere" in done.stderr and "Traceback" not in done.stderr
