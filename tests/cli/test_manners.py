import os
import pty
import re
import shlex
import subprocess
from datetime import datetime

import pytest
import typer
from archives import REPOSITORY
from piplogs import failed_build
from typer.testing import CliRunner
from view_rows import PIPLAKE, failed, piplake, write_lake

from pipeline.cli import app
from pipeline.cli.progress import file_progress

COMMANDS = typer.main.get_command(app).commands


def on_a_terminal(*arguments, **environment):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": "", "COLUMNS": "80"} | environment
    with (
        subprocess.Popen([PIPLAKE, *arguments], stdout=theirs, stderr=theirs, env=environment),
        open(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        shown = b""
        try:
            while chunk := screen.read(4096):
                shown += chunk
        except OSError:  # Linux's end of a terminal
            pass
    return shown.decode().replace("\r\n", "\n")


def help_of(*command):
    result = CliRunner().invoke(app, [*command, "-h"], prog_name="piplake", terminal_width=78)
    assert result.exit_code == 0
    return result.output


def test_help_groups_the_commands_as_the_manual_does():
    manual = re.findall(r"(?m)^\| (?:\*\*(.*)\*\*|\[`piplake ([\w-]+))", (REPOSITORY / "docs/commands.md").read_text())
    shown = re.findall(r"(?m)^(?:(?!Options)(\w[^:\n]*):$|  ([a-z][\w-]*)  )", help_of())

    assert shown == manual and len(manual) > len(COMMANDS)
    assert "..." not in help_of() and max(map(len, help_of().splitlines())) <= 80


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_s_help_fits_and_has_examples_that_can_be_pasted(name):
    text = help_of(name)
    shown = [" ".join(line.split()) for line in text.replace("\\\n", "").splitlines()]
    examples = [line for line in COMMANDS[name].examples() if not line.endswith(":")]

    assert max(map(len, text.splitlines())) <= 80
    assert f"piplake {name}" in help_of() and set(examples) <= set(shown)
    options = {option for parameter in COMMANDS[name].params for option in parameter.opts}
    for words in (shlex.split(line.partition(" | ")[0]) for line in examples if line.startswith(f"piplake {name} ")):
        assert {word for word in words if re.match("--?[A-Za-z]", word)} <= options


@pytest.mark.parametrize("call", [["-h"], ["status", "--lake", "/no/lake"]])
def test_only_a_terminal_gets_colour_and_no_color_turns_it_off(call):
    coloured, piped = on_a_terminal(*call), piplake(*call, env=os.environ | {"COLUMNS": "80"})

    assert "\x1b[" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == on_a_terminal(*call, NO_COLOR="1") == piped.stdout + piped.stderr


def test_on_a_narrow_terminal_prose_is_wrapped_and_commands_and_log_lines_stay_whole(tmp_path):
    (tmp_path / "log").write_text(failed_build("a.c:1:10: fatal error: sql.h: No such file or directory"))
    piped = piplake("explain", tmp_path / "log").stdout

    coloured = on_a_terminal("explain", tmp_path / "log", COLUMNS="40")

    plain = re.sub(r"\x1b\[[\d;]*m", "", coloured)
    assert "\x1b[1;31mfailure" in coloured and plain.split() == piped.split()
    prose, _, rest = plain.partition("  try:")
    assert max(map(len, prose.splitlines())) <= 40 and rest == piped.partition("  try:")[2]


def test_a_table_folds_its_cells_to_fit_the_screen(lake):
    write_lake(lake, [failed("demo==1.10.0", "removed_api", subject="pkg_resources", platform="linux_armv7l")])

    shown = on_a_terminal("history", "demo", "--lake", lake, NO_COLOR="1")

    whole = piplake("history", "demo", "--lake", lake, env=os.environ | {"COLUMNS": "80"}).stdout
    assert max(map(len, shown.splitlines())) <= 80 < max(map(len, whole.splitlines()))
    assert sorted(shown.split()) == sorted(whole.replace("12:00", "").split())


def test_a_history_has_one_line_for_each_build_at_80_columns(lake):
    began = datetime(2025, 3, 1, 15, 20)
    write_lake(lake, [failed("demo==1.10", platform="linux_armv7l", started_at=began, build_id=16004548)])

    shown = on_a_terminal("history", "demo", "--lake", lake, NO_COLOR="1")

    assert shown.splitlines()[-1].split()[3:] == ["2025-03-01", "failure", "compile_error", "16004548"]
    assert "2025-03-01 15:20" in piplake("history", "demo", "--lake", lake).stdout


def test_progress_in_a_pipe_ends_with_the_total(capsys):
    with file_progress() as progress:
        for done in (0, 1, 2, 3, 3):
            progress(done, 3)

    assert capsys.readouterr().err == "read 3 of 3 files\n"


def test_bash_completes_commands_and_options():
    script = f"""
        eval "$({PIPLAKE} --show-completion; true)"
        COMP_WORDS=(piplake exp); COMP_CWORD=1; _piplake_completion {PIPLAKE}; echo "${{COMPREPLY[@]}}"
        COMP_WORDS=(piplake ingest --wor); COMP_CWORD=2; _piplake_completion {PIPLAKE}; echo "${{COMPREPLY[@]}}"
    """

    assert subprocess.check_output(["bash", "-c", script], text=True).splitlines() == ["explain export", "--workers"]
