from datetime import UTC, datetime

from prometheus_client.parser import text_string_to_metric_families
from view_rows import batch, built, cut_off, database, failed, morning_of, piplake, write_lake

from pipeline.report.metrics import prometheus_text


def series(text):
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    values = {(sample.name.removeprefix("piplake_"), *sample.labels.values()): sample.value for sample in samples}
    assert len(values) == len(samples)
    return values


def test_a_real_parser_reads_the_day_s_figures(lake, tmp_path):
    builds = [*batch(200, 0, name="old", day=-1), *batch(40, 20, "disk_full", "full"), cut_off(), failed(day=100_000)]

    piplake("metrics", "--lake", write_lake(lake, builds), "--out", tmp_path / "piplake.prom", check=True)

    expected = {
        ("builds", "success"): 220,
        ("day_builds", "incomplete"): 1,
        ("day_failure_ratio",): 0.5,
        ("day_failures", "disk_full"): 20,
        ("day_farm_failures",): 20,
        ("alerts", "spike"): 1,
        ("alerts", "regression"): 0,
        ("retry_candidates",): 20,
        ("newest_build_timestamp_seconds",): datetime(2025, 3, 1, 12, tzinfo=UTC).timestamp(),
    }
    got = series((tmp_path / "piplake.prom").read_text())
    assert {name: got[name] for name in expected} == expected
    assert abs(got["last_ingest_timestamp_seconds",] - datetime.now().timestamp()) < 3600


def test_packages_signatures_and_builders_add_no_series():
    def names(count):
        builds = [failed(f"p{n}=={n}", signature=f"s{n}", labels={"builder": f"b{n}"}) for n in range(count)]
        return series(prometheus_text(morning_of(database(builds)))).keys()

    assert names(300) == names(1)


def test_an_odd_archive_name_stays_one_label_and_an_empty_lake_has_counts():
    name = 'a"} 1\n\\'

    assert series(prometheus_text(morning_of(database([built(archive=name)]), name)))["builds", name, "success"] == 1
    assert series(prometheus_text(morning_of(database([]))))["builds", "failure"] == 0
