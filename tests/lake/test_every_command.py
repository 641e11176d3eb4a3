"""What is wrong with a lake, or with its disk, is said alike by every command that opens one."""

import inspect
import os
import shutil
import subprocess
import tarfile

import pytest
from archives import REPOSITORY, put_many, table
from typer.testing import CliRunner
from view_rows import PIPLAKE

import pipeline
from pipeline.cli import app
from pipeline.errors import UsageError
from pipeline.lake.verify import verify

COMMANDS = [
    info.callback.__name__.replace("_", "-")
    for info in app.registered_commands
    if "lake" in inspect.signature(info.callback).parameters
]
ARGUMENTS = {
    "ack": ["SIGNATURE"],
    "compare": ["build_id = 1", "build_id = 2"],
    "diff": ["1", "2"],
    "explain": ["logs/0000/0000/0001.txt.gz"],
    "export": ["lake.duckdb"],
    "forget": ["--before", "2030-01-01"],
    "grep": ["numpy", "--where", "outcome = 'failure'"],
    "history": ["pkg1"],
    "import-builds": ["builds.csv"],
    "ingest": ["logs"],
    "publish": ["site"],
    "show": ["1"],
    "sql": ["FROM builds"],
}


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    farm = tmp_path_factory.mktemp("farm")
    pipeline.ingest(put_many(farm / "logs", [1, 2]), farm / "lake")
    put_many(farm / "logs", [3])
    (farm / "builds.csv").write_text("1,pkg1,1.0,3,2025-01-01 10:00:05,00:00:05,f,cp311\n")
    return farm


@pytest.fixture(scope="module")
def signature(farm):
    return table(farm / "lake", "builds")["signature"].max()


@pytest.fixture
def call(farm, signature, tmp_path, monkeypatch):
    """Runs a command on a copy of the farm, and gives its error and all that it said."""
    shutil.copytree(farm, tmp_path, symlinks=True, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def call(command, lake="lake"):
        arguments = [argument.replace("SIGNATURE", signature) for argument in ARGUMENTS.get(command, [])]
        done = CliRunner().invoke(app, [command, *arguments, "--lake", lake])
        return done.exception, f"{done.output}{done.exception}"

    return call


@pytest.mark.parametrize("command", COMMANDS)
def test_a_missing_or_cut_file_is_named_with_the_cure(call, lake, command):
    file = next(lake.glob("builds/*/*.parquet"))

    for harm in (lambda: os.truncate(file, 1000), file.unlink):
        harm()
        error, said = call(command)

        assert isinstance(error, pipeline.PiplakeError)
        assert (file.name in said, "piplake verify --repair" in said) == (True, True)


# explain reads no table, and ingest need not read builds to add to it.
@pytest.mark.parametrize("command", sorted(set(COMMANDS) - {"explain", "ingest"}))
def test_a_file_that_is_damaged_inside_is_named_with_the_cure(call, lake, command):
    file = next(lake.glob("builds/*/*.parquet"))
    content = file.read_bytes()
    footer = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    file.write_bytes(bytes(footer) + content[footer:])

    error, said = call(command)

    assert isinstance(error, pipeline.PiplakeError)
    assert (file.name in said, "piplake verify --repair" in said) == (True, True)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_path_that_cannot_hold_a_lake_is_refused_and_nothing_is_made(call, command):
    before = os.listdir()

    for name, words in (("s3://farm/lake", "cannot be at s3://"), (os.fsdecode(b"caf\xe9"), "is not UTF-8")):
        error, said = call(command, name)

        assert (type(error), words in said, os.listdir()) == (UsageError, True, before)


def with_own_mounts(script, folder):
    """Runs a shell script that may mount things, which no other process sees."""
    shell = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*shell, "true"]).returncode:
        pytest.skip("needs Linux with user namespaces")
    return subprocess.run([*shell, script, PIPLAKE], cwd=folder, capture_output=True, text=True)


@pytest.fixture
def old(tmp_path):
    with tarfile.open(REPOSITORY / "tests/fixtures/lake-format-1.tar.gz") as fixture:
        fixture.extractall(tmp_path, filter="data")
    return tmp_path / "lake"


def test_an_old_lake_is_read_on_a_read_only_disk(old, tmp_path):
    script = """mount --bind lake lake && mount -o remount,bind,ro lake &&
        "$0" sql --lake lake --format csv "SELECT count(*) AS builds, count(tool) AS tools FROM builds" &&
        "$0" verify --lake lake && "$0" import-builds builds.csv --lake lake"""

    done = with_own_mounts(script, tmp_path)

    assert done.stdout == "builds,tools\n5,0\nThe lake is sound.\n"
    assert (done.returncode, "the disk is read-only" in done.stderr) == (1, True)


def test_a_disk_that_fills_during_an_upgrade_is_called_full_and_the_lake_stays_whole(old, tmp_path):
    script = """mkdir disk && mount -t tmpfs -o size=16m tmpfs disk && cp -a lake disk/ &&
        head -c 30000 /dev/zero > disk/spare && ! cat /dev/zero > disk/filler 2> /dev/null && rm disk/spare &&
        ! "$0" import-builds builds.csv --lake disk/lake && cp -a disk/lake after"""

    done = with_own_mounts(script, tmp_path)

    assert (done.returncode, "stopped: the disk is full" in done.stderr) == (0, True), done.stderr
    assert verify(tmp_path / "after") == []
