"""check without --date tells a trouble once, whenever its logs come."""

from datetime import datetime

from questions import ask
from view_rows import batch, frame, numbered

from pipeline.lake.writer import open_writer
from pipeline.report.told import FILE


def calm(*days):
    return [build for day in days for build in batch(60, 0, name=f"calm{day}-", day=day)]


def full_disk(day, failures=12):
    return batch(failures, failures, "disk_full", "full", name=f"full{day}-", day=day)


def ingest(lake, builds=()):
    first = int(datetime.now().timestamp() * 1e6)
    rows = [{"log_id": first + place, "month": "2025-03", **build} for place, build in enumerate(builds)]
    with open_writer(lake, "ingest") as writer:
        if rows:
            writer.append("builds", frame("builds", numbered(rows)["builds"]))
        writer.commit()


def night(lake, builds=()):
    ingest(lake, builds)
    return told(lake)


def told(lake):
    return [(alert["news"], alert["incident"]["first_day"][-2:]) for alert in ask(lake, "check", "--json").json]


def test_late_logs_are_told_once_and_asking_twice_loses_nothing(lake):
    assert night(lake, calm(*range(10))) == []
    ingest(lake, full_disk(5))
    ingest(lake, calm(10))

    assert told(lake) == told(lake) == [("began", "06")]
    assert night(lake) == night(lake, full_disk(4, 8)) == []


def test_a_new_lake_is_told_of_its_last_seven_days_and_then_of_what_gets_much_worse(lake):
    assert night(lake, calm(*range(14)) + full_disk(4) + full_disk(12)) == [("began", "13")]
    assert night(lake, calm(14) + full_disk(14, 40)) == [("worse", "13")]
    assert night(lake, calm(15) + full_disk(15, 45)) == []


def test_what_is_no_longer_acknowledged_is_told_again(lake):
    assert night(lake, calm(*range(5)) + full_disk(4)) == [("began", "05")]
    ask(lake, "ack", "full")
    assert night(lake) == []
    ask(lake, "ack", "full", "--remove")
    assert night(lake) == [("began", "05")]


def test_a_damaged_file_is_named(lake):
    ingest(lake, calm(0))
    (lake / FILE).write_text("[1, {")

    assert FILE in ask(lake, "check").err
