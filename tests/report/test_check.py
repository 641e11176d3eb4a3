"""piplake check speaks of what is new, and of nothing else."""

import json
from datetime import date, datetime, timedelta

import pytest
from demo_lakes import demo_lake
from view_rows import FIRST_DAY, batch, built, database, failed, morning_of, piplake, write_lake

import pipeline
from pipeline.report import figures
from pipeline.report.alerts import alerts

USUAL = batch(200, 2, "missing_file", "everyday", name="old", day=-1)
SPIKE = USUAL + batch(40, 20, "disk_full", "full")


def day(number):
    return FIRST_DAY.date() + timedelta(days=number)


def found(builds, on=None, known=(), until=None, kinds=None, archive=None, **thresholds):
    connection = database(builds, acknowledgements=[{"signature": name, "until": until} for name in known])
    morning = morning_of(connection, archive, None if on is None else day(on), thresholds)
    return alerts(morning, kinds) if kinds else alerts(morning)


def kinds(*arguments, **options):
    return [kind for alert in found(*arguments, **options) for kind in alert["incident"]["kinds"]]


def test_a_spike_is_news_on_its_day_alone():
    builds = SPIKE + batch(40, 0, name="later", day=1)

    assert [kinds(builds, on) for on in (-1, 0, 1, None)] == [[], ["spike", "new_signature"], [], []]


def test_an_incident_is_told_when_it_begins_and_when_it_gets_much_worse():
    builds = batch(2000, 0, name="old", day=-1)
    for number, failures in enumerate((6, 9, 14, 20, 25, 20)):
        builds += batch(60, failures, "disk_full", "full", name=f"day{number}-", day=number)

    assert [[alert["news"] for alert in found(builds, on)] for on in range(5)] == [["began"], [], [], ["worse"], []]


def test_a_regression_leads_with_a_change_that_can_explain_it():
    def likely(error_class, **facts):
        builds = [built("a==1", day=-1, uses={"setuptools": "81"})]
        [alert] = report([*builds, failed("a==2", error_class, uses={"setuptools": "82"}, **facts)])["alerts"]
        return [change["name"] for change in alert["likely_changes"]]

    def report(builds):
        return figures.gather(morning_of(database(builds)))

    assert (likely("compile_error"), likely("removed_api", subject="pkg_resources")) == ([], ["setuptools"])


def test_an_acknowledgement_silences_until_its_last_day():
    assert kinds(SPIKE, known=["full"], until=day(0)) == []
    assert kinds(SPIKE, known=["full"], until=day(-1)) == ["spike", "new_signature"]


def test_an_acknowledgement_hides_no_other_cause_of_its_class():
    second_cause = batch(15, 15, "disk_full", "quota", name="q")

    assert [alert["signatures"] for alert in found(SPIKE + second_cause, known=["full"])] == [["quota"]]


def test_everyday_failures_do_not_keep_an_acknowledged_spike_going():
    builds = USUAL + batch(40, 20, "missing_file", "burst") + [failed("x==1", "missing_file", signature="everyday")]

    assert len(found(builds, kinds=["spike"])) == 1
    assert kinds(builds, known=["burst"]) == []


def test_a_signature_is_new_once_when_it_reaches_three_packages():
    builds = batch(200, 0, name="old", day=-40) + [
        failed(f"{name}==1", signature="slow", day=number)
        for name, number in zip("aabcd", (0, 1, 1, 2, 3), strict=True)
    ]

    assert [len(found(builds, on, kinds=["new_signature"])) for on in range(4)] == [0, 0, 1, 0]


def test_the_first_night_of_a_lake_has_no_new_signatures():
    assert kinds(batch(40, 20, signature="s")) == []


def test_a_regression_is_news_once_however_often_it_is_tried():
    builds = [built("a==1", day=-1), *(failed("a==2", signature="s", day=number) for number in (0, 1))]
    builds.append(built("a==2", day=2))

    assert [kinds(builds, on) for on in range(3)] == [["regression"], [], []]
    assert kinds(builds, 0, known=["s"]) == []


def test_a_suspect_requirement_is_news_once():
    builds = batch(200, 0, name="old", day=-1, uses={"setuptools": "81"})
    for number in (0, 1):
        builds += batch(20, 10, signature="s", name=f"day{number}-", day=number, uses={"setuptools": "82"})
    only = {"kinds": ["suspect_requirement"]}

    [alert] = found(builds, 0, **only)

    assert (alert["requirement"], alert["version"], alert["failures"]) == ("setuptools", "82", 10)
    assert found(builds, 1, **only) == found(builds, 0, known=["s"], **only) == []


def test_a_sick_builder_is_named_with_its_cause():
    builds = batch(100, 1, "missing_file", "everyday", name="a", labels={"builder": "pi1"})
    builds += batch(20, 12, "disk_full", "full", name="b", labels={"builder": "pi2"})

    assert [(a["kind"], a["builder"], a["error_class"]) for a in found(builds)] == [
        ("sick_builder", "pi2", "disk_full")
    ]
    assert found(builds, known=["full"]) == []


@pytest.mark.parametrize("threshold", [{"min_failures": 21}, {"factor": 50}, {"sigma": 20}])
def test_each_threshold_can_silence_a_spike(threshold):
    builds = USUAL + batch(40, 20, "missing_file", "everyday")

    assert (kinds(builds), kinds(builds, **threshold)) == (["spike"], [])


def test_one_farm_is_judged_alone():
    builds = SPIKE + batch(5, 0, archive="calm", day=-3)

    assert (kinds(builds, archive="calm"), kinds(builds, archive="default")) == ([], ["spike", "new_signature"])


@pytest.mark.parametrize("moment", [datetime(1969, 12, 31), datetime.now() + timedelta(days=30), datetime(9999, 1, 1)])
def test_a_wrong_clock_does_not_move_the_day(moment):
    wrong = failed("pi==1", signature="s", started_at=moment, date=moment.date())

    assert [alert["date"] for alert in found([*SPIKE, wrong])] == [day(0)]
    assert found([wrong]) == []


def test_the_command_prints_and_exits_4_only_when_there_is_news(lake):
    write_lake(lake, SPIKE)

    news = piplake("check", "--lake", lake)
    calm = piplake("check", "--lake", lake, "--date", "2025-02-28")
    as_json = piplake("check", "--lake", lake, "--json", "--ignore", "spike", "--min-packages", "20")

    assert news.returncode == as_json.returncode == 4
    assert all(words in news.stdout for words in ("disk_full hit 20 builds", "piplake show 220", "piplake ack full"))
    assert (calm.returncode, calm.stdout, calm.stderr) == (0, "", "")
    assert [alert["kind"] for alert in json.loads(as_json.stdout)] == ["new_signature"]


@pytest.mark.parametrize("call", [["--date", "03/01/2025"], ["--archive", "nowhere"], ["--sigma", "nan"]])
def test_a_wrong_call_exits_2(lake, call):
    done = piplake("check", "--lake", write_lake(lake, USUAL), *call)

    assert (done.returncode, done.stdout) == (2, "") and "Traceback" not in done.stderr


def test_two_weeks_of_the_demo_give_four_messages(tmp_path_factory):
    with pipeline.connect(demo_lake(tmp_path_factory)) as connection:
        told = [alert for night in range(2, 16) for alert in alerts(morning_of(connection, day=date(2026, 3, night)))]

    assert [(it["date"].day, it["news"], it["kind"], it["error_class"]) for it in told] == [
        (7, "began", "regression", "removed_api"),
        (8, "worse", "suspect_requirement", "removed_api"),
        (15, "began", "spike", "disk_full"),
        (15, "began", "regression", "compile_error"),
    ]
    assert (told[1]["requirement"], told[1]["version"], told[3]["package"]) == ("setuptools", "82.0.0", "tidewire")


def test_the_demo_without_incidents_has_none_and_is_silent(tmp_path_factory):
    with pipeline.connect(demo_lake(tmp_path_factory, "--no-incidents")) as connection:
        nights = connection.sql("SELECT DISTINCT date FROM builds ORDER BY date").fetchall()[3::7]

        assert len(nights) == 9 and connection.sql("FROM incidents").fetchall() == []
        assert [alert for (night,) in nights for alert in alerts(morning_of(connection, day=night))] == []
