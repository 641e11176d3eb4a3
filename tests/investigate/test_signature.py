"""show SIGNATURE, and what the lake adds to a build's advice."""

from questions import NO_HEADER, ask, farm, farm_log
from view_rows import batch, built, failed, write_lake


def test_a_signature_gives_its_incident_s_builds_first_day_suspect_and_advice(lake):
    builds = batch(200, 0, name="old", day=-1, uses={"cython": "3.1"})
    builds += batch(20, 12, "cython_error", "abc123", uses={"cython": "3.2"}, pip_version="26.0")
    write_lake(lake, [*builds, failed(signature="abd456")])

    found = ask(lake, "show", "abc", "--json").json

    assert (len(found["builds"]), found["first_day"], found["suspect"]) == (12, "2025-03-01", "cython 3.2")
    assert found["commands"][0] == "echo 'cython<3.2' > build-constraints.txt"
    assert found["commands"][1] in ask(lake, "show", "abc123").out
    assert "1 failure of 1 package" in ask(lake, "show", "abd").out
    assert "several signatures" in ask(lake, "show", "ab").err


def test_show_says_that_a_failure_has_built_since_and_names_the_release(lake):
    write_lake(lake, [failed("a==1", "removed_api", subject="imp", month="2025-03"), built("a==2", day=1)])

    out = ask(lake, "show", "a").out

    assert "Release 2 has built on 2025-03-02" in out and "pip install a==2" in out


def test_explain_show_and_the_report_give_the_same_advice(tmp_path):
    log = farm_log(error=NO_HEADER)
    lake = farm(tmp_path, log)

    [explained] = ask(None, "explain", "-", "--json", stdin=log).json
    shown = ask(lake, "show", 1, "--json").json
    [fix] = ask(lake, "report", "--format", "json").json["fixes"]["rows"]

    assert explained["commands"] == shown["commands"] == fix["sample"]["commands"] == [fix["command"]]
    assert explained["hint"] == shown["hint"] == fix["sample"]["hint"] is not None
