import pytest
from site_pages import dead_links, everything, published
from view_rows import built, failed, piplake, write_lake

from pipeline.errors import LakeBusyError, PiplakeError
from pipeline.lake.forget import forget
from pipeline.site.folder import RECORD, open_folder


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


def stamps(site):
    return {str(path.relative_to(site)): path.stat().st_mtime_ns for path in site.rglob("*") if path.is_file()}


def test_a_second_run_rewrites_what_changed_and_removes_what_is_forgotten(lake, site):
    builds = [failed("calm==1", signature="aa"), built("busy==1"), failed("gone==1", signature="bb", archive="old")]
    logs = [{"log_id": 3, "archive": "old", "path": "/logs/pip.log", "status": "ingested"}]
    published(write_lake(lake, builds, logs=logs), site)
    (site / "packages/mine.html").write_text("mine")
    assert "gone" in everything(site)["packages.js"] and (site / "signatures/bb.html").exists()
    forget(lake, "old", None, None, False)

    summary = published(lake, site)

    assert summary.removed == 4 and not any("gone" in name + text for name, text in everything(site).items())
    assert (site / "packages/mine.html").read_text() == "mine" and dead_links(site) == []
    before = stamps(site)
    published(write_lake(lake, [built("busy==2", day=5, log_id=4)]), site)
    changed = {name for name, stamp in stamps(site).items() if before[name] != stamp}
    assert changed == {"index.html", "packages/busy.html", "packages/busy.json"}


def test_a_folder_that_holds_something_else_is_refused(lake, site):
    site.mkdir()
    (site / "index.html").write_text("mine")

    result = piplake("publish", site, "--lake", write_lake(lake, [built()]))

    assert result.returncode == 1 and "holds something else, such as index.html" in result.stderr
    assert everything(site) == {"index.html": "mine"}


def test_an_empty_lake_is_published_into_a_checkout_for_github_pages(lake, site):
    (site / ".git").mkdir(parents=True)
    (site / "CNAME").write_text("builds.example")

    result = piplake("publish", site, "--lake", write_lake(lake), check=True)

    assert result.stdout.endswith(f"Open {site}/index.html\n") and dead_links(site) == []


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"archive": "slip"}, "no builds of the archive slip"),
        ({"log_url": "javascript:{build_id}"}, "cannot make links"),
        ({"log_url": "https://ci:hunter2secret@logs.example/{build_id}"}, "holds a credential"),
    ],
)
def test_a_wrong_call_writes_nothing(lake, site, options, problem):
    with pytest.raises(PiplakeError, match=problem):
        published(write_lake(lake, [built()]), site, **options)
    assert not site.exists()


def test_a_run_that_was_stopped_leaves_files_that_the_next_one_knows(site):
    with pytest.raises(KeyboardInterrupt), open_folder(site) as folder:
        folder.put("packages/a.html", "a")
        raise KeyboardInterrupt

    with open_folder(site) as folder:
        folder.finish()

    assert everything(site) == {RECORD: ""}


def test_no_file_of_somebody_else_s_is_replaced_or_removed(site, tmp_path):
    with open_folder(site):
        (site / "index.html").write_text("mine")
    (tmp_path / "outside.html").write_text("mine")
    (site / RECORD).write_text(f"../outside.html\npackages/../../outside.html\n{tmp_path}/outside.html\n")

    with open_folder(site) as folder:
        folder.put("index.html", "ours")
        folder.finish()

    assert folder.in_the_way == ["index.html"]
    assert (site / "index.html").read_text() == (tmp_path / "outside.html").read_text() == "mine"


def test_a_busy_folder_a_linked_one_and_one_in_the_lake_are_refused(lake, site, tmp_path):
    with open_folder(site), pytest.raises(LakeBusyError), open_folder(site):
        pass
    (site / "packages").rmdir()
    (site / "packages").symlink_to(tmp_path)
    with pytest.raises(PiplakeError, match="is a link"), open_folder(site):
        pass
    with pytest.raises(PiplakeError, match="in the lake"), open_folder(write_lake(lake) / "site"):
        pass
