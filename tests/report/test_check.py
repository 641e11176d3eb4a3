"""piplake check speaks of what is new, and of nothing else."""

import json
from datetime import date, datetime, timedelta

import pytest
from demo_lakes import demo_lake
from view_rows import FIRST_DAY, batch, built, database, failed, morning_of, piplake, write_lake

import pipeline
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
    return [alert["kind"] for alert in found(*arguments, **options)]


def test_a_spike_is_news_on_its_day_alone():
    builds = SPIKE + batch(40, 0, name="later", day=1)

    assert [kinds(builds, on) for on in (-1, 0, 1, None)] == [[], ["spike", "new_signature"], [], []]


def test_an_acknowledgement_silences_until_its_last_day():
    assert kinds(SPIKE, known=["full"], until=day(0)) == []
    assert kinds(SPIKE, known=["full"], until=day(-1)) == ["spike", "new_signature"]


def test_an_acknowledgement_hides_no_other_cause_of_its_class():
    second_cause = batch(15, 15, "disk_full", "quota", name="q")

    assert [alert["signatures"] for alert in found(SPIKE + second_cause, known=["full"])] == [["quota"], ["quota"]]


def test_everyday_failures_do_not_keep_an_acknowledged_spike_going():
    builds = USUAL + batch(40, 20, "missing_file", "burst") + [failed("x==1", "missing_file", signature="everyday")]

    assert kinds(builds, kinds=["spike"]) == ["spike"]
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

    assert [alert["date"] for alert in found([*SPIKE, wrong])] == [day(0), day(0)]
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


@pytest.mark.parametrize(
    ("first_night", "kind", "view", "facts"),
    [
        (date(2026, 3, 15), "spike", "error_spikes", {"error_class": "disk_full"}),
        (
            date(2026, 3, 8),
            "suspect_requirement",
            "suspect_requirements",
            {"requirement": "setuptools", "version": "82.0.0"},
        ),
        (date(2026, 3, 15), "regression", "regressions", {"package": "tidewire", "version": "1.10"}),
    ],
)
def test_the_demo_s_incidents_are_found_on_their_first_night(tmp_path_factory, first_night, kind, view, facts):
    with pipeline.connect(demo_lake(tmp_path_factory)) as connection:
        nights = [alerts(morning_of(connection, day=first_night + timedelta(days=n)), [kind]) for n in (-1, 0, 1)]
        earlier = f"(FROM builds WHERE date < '{first_night}')"
        used = connection.sql(f"FROM requirements SEMI JOIN {earlier} USING (log_id, run)").to_dicts()
        the_night_before = database(connection.sql(earlier).to_dicts(), requirements=used)

    assert [sum(facts.items() <= alert.items() for alert in night) for night in nights] == [0, 1, 0]
    assert not any(facts.items() <= row.items() for row in the_night_before.sql(f"FROM {view}").to_dicts())


def test_the_demo_without_incidents_is_silent_on_all_60_nights(tmp_path_factory):
    with pipeline.connect(demo_lake(tmp_path_factory, "--no-incidents")) as connection:
        nights = connection.sql("SELECT DISTINCT date FROM builds").fetchall()

        assert len(nights) == 60
        assert [alert for (night,) in nights for alert in alerts(morning_of(connection, day=night))] == []
