"""Where one command ends and the next begins, what it is about, and which Python ran it."""

from textwrap import indent

import pytest
from piplogs import analysed, failed_build

FETCHED = "Collecting demo==1.0\n  Downloading demo-1.0.tar.gz (12 kB)\n"
INSTALLED = FETCHED + "Installing collected packages: demo\nSuccessfully installed demo-1.0\n"
NOT_FOUND = """\
ERROR: Could not find a version that satisfies the requirement gone==2 (from versions: 1)
ERROR: No matching distribution found for gone==2
"""
DENIED = "ERROR: Could not install packages due to an OSError: [Errno 13] Permission denied: '/usr/lib/demo'\n"
LATER = 'Traceback (most recent call last):\n  File "app.py", line 1, in <module>\nImportError: No module named demo\n'
BROKEN_PIP = """\
Traceback (most recent call last):
  File "/usr/bin/pip3", line 9, in <module>
    from pip import main
ImportError: cannot import name 'main'
"""
BOX = """\
  error: subprocess-exited-with-error
  × Getting requirements to build wheel did not run successfully.
  │ exit code: 1
  ╰─> [2 lines of output]
      {}
      [end of output]
  note: This error originates from a subprocess, and is likely not a problem with pip.
error: metadata-generation-failed
"""
STEP = "  Getting requirements to build wheel ... error\n"
NO_FILE = "error: [Errno 2] No such file or directory: '/tmp/pip-install-{}/demo/README'"
GPEP517 = "2026-01-19 08:12:40,118 gpep517 INFO Building wheel via backend setuptools.build_meta\n"
LOG_FILE = failed_build("a.c:1:10: fatal error: a.h: No such file or directory")


def broken(request, output):
    return request + STEP + BOX.format(output)


def failure(package, error_class):
    return package, "failure", error_class


SUCCESS = ("demo", "success", None)
# Each log with the package, outcome and class of all its rows.
ROWS = {
    "stderr before stdout": (NOT_FOUND + FETCHED, [failure("gone", "release_not_found")]),
    "a prompt parts an error from later work": (
        NOT_FOUND + "$ pip install demo\n" + FETCHED,
        [failure("gone", "release_not_found"), ("demo", "incomplete", None)],
    ),
    "a service of any make says that time ran out": (
        FETCHED + "Build execution time has reached the maximum allowed.\n",
        [failure("demo", "timeout")],
    ),
    "or that the job was cancelled": (FETCHED + "This job was cancelled.\n", [failure("demo", "terminated")]),
    "a time limit that is only announced": (
        FETCHED + "The job will be killed after 60 minutes\n",
        [("demo", "incomplete", None)],
    ),
    "a stop after the verdict is another command's": (INSTALLED + "This job was cancelled.\n", [SUCCESS]),
    "a silent tool ends on the package's refusal": (
        GPEP517 + "demo runs only on Windows\n",
        [failure(None, "platform_unsupported")],
    ),
    "a silent tool is cut off after a warning": (
        GPEP517 + "warning: no files found matching '*.txt'\n",
        [(None, "incomplete", None)],
    ),
    "pixi cannot read its manifest": (
        "Error:   × missing field 'channels' in table\n   ╭─[/src/pixi.toml:1:1]\n 1 │ [workspace]\n",
        [failure(None, "invalid_metadata")],
    ),
    "another program's error of that form": ("Error:   × missing field 'name'\n   ╭─[/src/book.toml:1:1]\n", []),
    "a silent tool ends on Meson's last word": (
        GPEP517 + '../meson.build:2:0: ERROR: Dependency "grid" not found\n\nA full log can be found at /b/log.txt\n',
        [failure(None, "missing_library")],
    ),
    "or on CMake's": (
        GPEP517 + "a.c:1:16: error: 'b' undeclared\n\n*** CMake build failed\n",
        [failure(None, "compile_error")],
    ),
    "printed twice": (broken(FETCHED, NO_FILE.format("k2v8")) * 2, [failure("demo", "missing_file")]),
    "tried twice": (
        broken(FETCHED, NO_FILE.format("k2v8")) + broken(FETCHED, NO_FILE.format("x91b")),
        [failure("demo", "missing_file")] * 2,
    ),
    "errors repeated by a wrapper": (
        FETCHED + NOT_FOUND + "The installer said:\n" + NOT_FOUND,
        [failure("gone", "release_not_found")],
    ),
    "two quiet commands": (
        BOX.format("KeyError: 'HOME'") + DENIED,
        [failure(None, "setup_error"), failure(None, "permission_denied")],
    ),
    "another program's traceback": (FETCHED + DENIED + LATER, [failure("demo", "permission_denied")]),
    "a pip that cannot start": (INSTALLED + BROKEN_PIP, [SUCCESS, failure(None, "pip_crash")]),
    "a stack that logging prints": (
        INSTALLED + '--- Logging error ---\nCall stack:\n  File "/usr/bin/pip3", line 9, in <module>\n',
        [SUCCESS],
    ),
    "a --log file behind BuildKit's prefix": (
        "#7 [3/3] RUN pip wheel --log /dev/stdout demo\n" + indent(LOG_FILE, "#7 1.204 "),
        [failure("demo", "missing_header")],
    ),
    "a --log file behind Compose's prefix": (indent(LOG_FILE, "builder-1  | "), [failure("demo", "missing_header")]),
    "a conflict is not the last package's": (
        FETCHED
        + "Collecting last\nERROR: Cannot install -r all.txt (line 2) because these package versions have conflicting "
        "dependencies.\nThe conflict is caused by:\n    The user requested demo==1.0\n    other 2 depends on demo<1\n",
        [failure("demo", "dependency_unresolved")],
    ),
    "nor is a wrong hash": (
        FETCHED + "Collecting last\nERROR: THESE PACKAGES DO NOT MATCH THE HASHES FROM THE REQUIREMENTS FILE.\n"
        "    demo==1.0 from https://files.index.example/demo-1.0.tar.gz:\n",
        [failure("demo", "bad_archive")],
    ),
    "nor a file that is gone": (
        FETCHED + "Collecting last\n  ERROR: HTTP error 404 while getting https://files.index.example/demo-1.0.zip\n",
        [failure("demo", "network_error")],
    ),
    "a folder's project is named by its output": (
        broken("Processing /src\n", "writing src/My_Kit.egg-info/PKG-INFO\n      KeyError: 'HOME'"),
        [failure("my-kit", "setup_error")],
    ),
    "and not by the folder": (broken("Processing /src\n", "KeyError: 'HOME'"), [failure(None, "setup_error")]),
    "a repository names its project": (
        broken("Collecting git+https://code.example/team/my-kit.git@v1\n", "KeyError: 'HOME'"),
        [failure("my-kit", "setup_error")],
    ),
    "nothing to install": (
        "Obtaining file:///src\n  Preparing metadata (setup.py) ... done\n[notice] To update, run: pip ...\n",
        [(None, "success", None)],
    ),
    "a requirement of a requirement is not the project": (
        "Collecting git+https://index.example/demo\nCollecting a (from demo==1.0)\nCollecting b (from a->demo==1.0)\n"
        "Installing collected packages: b, a, demo\nSuccessfully installed a-1 b-1 demo-1.0\n",
        [SUCCESS],
    ),
    "only pip's folder names the package": (
        BOX.format(
            'File "/tmp/pip-install-x/demo_'
            + "0a" * 16
            + "/gen.py\", line 1, in a\n        a()\n^^^\n      KeyError: 'a'"
        ),
        [failure("demo", "setup_error")],
    ),
    "a cluster's scheduler ends the job": (
        FETCHED + "slurmstepd: error: *** JOB 12 ON n1 CANCELLED AT 2025-01-01T10:00:00 DUE TO TIME LIMIT ***\n",
        [failure("demo", "timeout")],
    ),
    "uv lock": ("Resolved 12 packages in 5ms\n", [(None, "success", None)]),
    "uv sync, cut short": ("Resolved 12 packages in 5ms\nDownloading demo (12MiB)\n", [(None, "incomplete", None)]),
    "uv builds one project and fails the next": (
        "Building wheel...\nSuccessfully built dist/demo-1.0-py3-none-any.whl\n"
        "error: Failed to build `other @ file:///src/other`\n",
        [SUCCESS, failure("other", "unclassified")],
    ),
    "Pipenv's resolver": (
        INSTALLED + "Locking [packages] dependencies...\nERROR: Could not find a version that matches other<2,>=2\n",
        [SUCCESS, failure("other", "dependency_unresolved")],
    ),
}
PYTHONS = {
    "Python 3.9.18\n" + INSTALLED: "3.9",
    "Step 1/2 : FROM python:3.10-slim\nStep 2/2 : RUN pip install demo\n" + INSTALLED: "3.10",
    "==> Using Python version 3.11.9 (default)\n" + INSTALLED + "Python 2.7.18\n": "3.11",
    "Python 3.9.18\n" + INSTALLED.replace(".tar.gz", "-cp312-cp312-win_amd64.whl"): "3.12",
    INSTALLED.replace(".tar.gz", "-cp37-abi3-win_amd64.whl"): None,
    "[setup] python=C:\\Python313\\python.exe\n" + INSTALLED: "3.13",
    "[ok] Python 3.10.12 found\n" + INSTALLED: "3.10",
    INSTALLED + "platform linux -- Python 3.11.9, pytest-8.3.2\n": "3.11",
    "Setting up python3.12 (3.12.3-1) ...\n" + INSTALLED: "3.12",
    "Using Docker executor with image python:3.9 ...\nSetting up python3.12 (3.12.3-1) ...\n" + INSTALLED: "3.9",
    "demo needs Python 3.8 or later\n" + INSTALLED: None,
}


@pytest.fixture(scope="module")
def builds():
    return analysed(*(log for log, _ in ROWS.values()), *PYTHONS).builds


@pytest.mark.parametrize(("log", "name"), list(enumerate(ROWS)))
def test_each_command_gives_one_row(builds, log, name):
    assert builds.filter(log=log).select("package", "outcome", "error_class").rows() == ROWS[name][1]


def test_the_python_is_the_one_that_the_run_shows_or_else_the_last_set_up(builds):
    assert builds["python"].tail(len(PYTHONS)).to_list() == list(PYTHONS.values())


def test_the_system_is_shown_by_tags_and_programs_and_not_by_the_names_of_other_files():
    systems = {
        "Downloading tide-1.0-cp312-cp312-win_amd64.whl": "windows",
        "creating build/lib.macosx-14.0-arm64-cpython-312": "macos",
        "RUN apk add gcc": "alpine",
        "src/runtime/defs_darwin_amd64.go": None,
        "config/macosx_audio.mak": None,
        "install wininst-6.0.exe /usr/local/lib": None,
    }
    assert analysed(*(f"{line}\n{FETCHED}{DENIED}" for line in systems)).builds["system"].to_list() == [
        *systems.values()
    ]
