"""How a build is named, and what history lists."""

import pytest
from archives import id_path, put
from questions import NO_HEADER, ask, farm, farm_log
from view_rows import built, failed, write_lake

import pipeline


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lookup")
    put(folder / "logs/it's here/pip.log", farm_log("twice==1", NO_HEADER) + farm_log("twice==2"))
    put(folder / "logs/other/pip.log", farm_log("other==1"))
    put(folder / "logs/page.html", b"<html>")
    put(folder / "new.log", farm_log("new==1"))
    farm(
        folder,
        farm_log("my-pkg==1.10", NO_HEADER, day=5),
        farm_log("my-pkg==1.9", NO_HEADER, day=2),
        farm_log("my-pkg==1.10", day=6),
        farm_log("sound==1"),
    )
    put(folder / "second" / id_path(4), farm_log("elsewhere==1"))
    pipeline.ingest([folder / "second"], folder / "lake", archive="second")
    return folder


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        (["3"], ("my-pkg", "1.10", "success")),
        (["My_Pkg"], ("my-pkg", "1.10", "failure")),
        (["my.pkg == 1.9"], ("my-pkg", "1.9", "failure")),
        (["4", "--archive", "second"], ("elsewhere", "1", "success")),
        (["logs/0000/0000/0002.txt.gz"], ("my-pkg", "1.9", "failure")),
        (["./logs/../logs/other/pip.log"], ("other", "1", "success")),
        (["0000/0003.txt.gz"], ("my-pkg", "1.10", "success")),
        (["it's here/pip.log"], ("twice", "1", "failure")),
        (["it's here/pip.log", "--run", "2"], ("twice", "2", "success")),
    ],
)
def test_a_build_is_named_by_id_package_or_path(folder, monkeypatch, arguments, found):
    monkeypatch.chdir(folder)

    row = ask("lake", "show", *arguments, "--json").json

    assert (row["package"], row["version"], row["outcome"]) == found


def test_json_is_the_row_as_sql_prints_it_and_its_log_id_names_it(folder):
    (row,) = ask(folder / "lake", "sql", "--format", "json", "FROM builds WHERE build_id = 1").json

    assert row.items() <= ask(folder / "lake", "show", row["log_id"], "--json").json.items()


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["show", "99"], "the lake has no build 99"),
        (["show", "9" * 30], "the lake has no build"),
        (["show", "x' OR true --"], "the lake has no build"),
        (["diff", "my-pgk"], "Did you mean my-pkg?"),
        (["show", "my-pkg==7"], "`piplake history my-pkg` lists its releases"),
        (["show", "sound"], "sound has no failure in the lake\nIts latest build is 4"),
        (["show", "4"], "or add --archive NAME"),
        (["show", "pip.log"], "pip.log is ambiguous"),
        (["show", "1", "--archive", "second"], "the archive second has no build 1"),
        (["show", "1", "--run", "2"], "has no run 2"),
        (["show", "logs/page.html"], "set it aside as not_a_log"),
        (["show", "new.log"], "`piplake explain` reads a log without one"),
        (["history", "nothing"], "the lake has no build of nothing"),
        (["history", "a/b"], "Give PACKAGE or PACKAGE==VERSION"),
    ],
)
def test_an_unknown_or_ambiguous_build_gets_a_short_message(folder, monkeypatch, arguments, says):
    monkeypatch.chdir(folder)

    status, out, err, _ = ask("lake", *arguments)

    assert (status, out) == (1, "")
    assert says in err
    assert err.count("\n") <= 4


def test_history_is_by_release_and_python_and_its_json_by_time(lake):
    write_lake(
        lake,
        [
            failed("demo==1.10", "missing_header", "3.9", day=1, subject="sql.h"),
            built("demo==1.9", "3.11", day=3, platform="linux_armv7l"),
            built("demo==1.9", "3.9", day=2, from_source=False),
            built("demo==1.10rc1", day=None),
            built("other==1"),
        ],
    )

    assert [row["build_id"] for row in ask(lake, "history", "Demo", "--json").json] == [4, 1, 3, 2]
    assert [row["build_id"] for row in ask(lake, "history", "demo==1.9", "--json").json] == [3, 2]
    assert ask(lake, "history", "demo").out.splitlines() == [
        "demo: 4 builds of 3 releases, 1 failed",
        "",
        "release  python  platform      started           outcome  cause                   build",
        "1.9      3.9                   2025-03-03 12:00  success  a ready-made wheel      3",
        "1.9      3.11    linux_armv7l  2025-03-04 12:00  success                          2",
        "1.10rc1  3.11                                    success                          4",
        "1.10     3.9                   2025-03-02 12:00  failure  missing_header (sql.h)  1",
    ]
