"""Advice fits the failure's system, tool and Python, and log text never becomes shell."""

import shlex
import tomllib
from importlib.resources import files

import pytest
from view_rows import database, failed

from pipeline.advice import advise
from pipeline.advice.entries import entries, rows

PIN = {"error_class": "removed_api", "subject": "pkg_resources"}
HEADER = {"error_class": "missing_header", "subject": "libpq-fe.h"}
MODULE = {"error_class": "missing_module", "subject": "yaml"}
WRITES = "echo 'setuptools<82' > build-constraints.txt"
CASES = [
    (HEADER | {"system": "debian"}, ["apt install libpq-dev"]),
    (HEADER | {"system": "alpine"}, ["apk add libpq-dev"]),
    (HEADER | {"system": "fedora"}, ["dnf install libpq-devel"]),
    (HEADER | {"platform": "macosx_14_0_arm64"}, ["brew install libpq"]),
    (HEADER | {"labels": {"distro": "Amazon-Linux2023"}}, ["dnf install libpq-devel"]),
    (HEADER | {"labels": {"distro": "amazonlinux:2-py38"}}, ["yum install libpq-devel"]),
    (MODULE | {"excerpt": 'Command "python setup.py egg_info" failed'}, ["pip install pyyaml"]),
    (MODULE | {"excerpt": "Downloading/unpacking demo"}, ["pip install pyyaml"]),
    (
        MODULE | {"subject": "setuptools", "excerpt": "The required version of setuptools (>=30) is not available,"},
        ["python -m pip install --upgrade setuptools"],
    ),
    (HEADER | {"labels": {"image": "python:3.12-alpine"}}, ["apk add libpq-dev"]),
    (HEADER | {"labels": {"os": "windows-2022", "team": "alpine"}}, []),
    (HEADER | {"excerpt": "gcc -O2 -Wp,-D_FORTIFY_SOURCE=2 -g -grecord-gcc-switches"}, ["dnf install libpq-devel"]),
    (
        {"error_class": "tool_version", "evidence": "could not determine X version from '11'"},
        ['pip install "demo>1.0"'],
    ),
    (HEADER | {"system": "windows"}, []),
    (HEADER | {"system": "suse"}, []),
    (HEADER | {"tool": "conda-build"}, []),
    (HEADER | {"tool": "cibuildwheel", "system": "debian"}, []),
    (HEADER | {"subject": "longintrepr.h", "python": "3.12"}, ['pip install "demo>1.0"']),
    (HEADER | {"subject": "Python.h", "python": "3.12", "system": "debian"}, ["apt install python3.12-dev"]),
    ({"error_class": "missing_tool", "subject": "yarn"}, ["npm install --global yarn"]),
    (PIN | {"pip_version": "25.3"}, [WRITES, "pip install --build-constraint build-constraints.txt demo==1.0"]),
    (
        PIN | {"pip_version": "23.0.1"},
        [WRITES, "PIP_CONSTRAINT=build-constraints.txt pip install --use-pep517 demo==1.0"],
    ),
    (PIN | {"tool": "uv"}, [WRITES, "uv pip install --build-constraint build-constraints.txt demo==1.0"]),
    (PIN | {"tool": "rpmbuild"}, []),
    (PIN | {"python": "2.7"}, ['pip install "setuptools"']),
    (
        {"error_class": "link_error", "evidence": "relocation R_X86_64_32 against `PyList_New'; recompile with -fPIC"},
        [],
    ),
    (PIN | {"pip_version": "9.0.1"}, ['pip install "setuptools<82"']),
    (MODULE | {"subject": "pip", "evidence": "/usr/bin/python3: No module named pip"}, []),
    (MODULE | {"subject": "ConfigParser", "evidence": "No module named 'ConfigParser'"}, ['pip install "demo>1.0"']),
    (MODULE | {"system": "nix"}, []),
    (MODULE, ["pip install setuptools wheel pyyaml", "pip install --no-build-isolation demo==1.0"]),
    (MODULE | {"backend": "flit"}, ["pip install flit-core pyyaml", "pip install --no-build-isolation demo==1.0"]),
    (MODULE | {"subject": "demo"}, []),
    (MODULE | {"subject": "_version"}, []),
]


def failure(facts):
    return failed() | {"evidence": "", "error_category": "other"} | facts


@pytest.mark.parametrize(("facts", "commands"), CASES)
def test_the_commands_fit_the_system_and_the_tool(facts, commands):
    assert advise(failure(facts)).commands == commands


def test_the_view_gives_the_commands_that_explain_does():
    builds = [failure(facts) | {"archive": str(number)} for number, (facts, _) in enumerate(CASES)]

    in_view = dict(database(builds).sql("SELECT archive, command FROM fixes").fetchall())

    countable = [build for build in builds if advise(build).action not in ("newer", "upgrade")]
    assert [in_view.get(build["archive"]) for build in countable] == [
        " && ".join(advise(build).commands) or None for build in countable
    ]


def test_every_class_has_a_hint():
    classes = tomllib.loads(files("pipeline.classify").joinpath("classes.toml").read_text())

    assert [name for name in classes if not advise(failure({"error_class": name})).hint] == []
    assert {name for cure in entries("cure") for name in cure.get("classes", [])} <= set(classes)


def test_every_other_system_s_name_stands_for_a_debian_one():
    on_debian = {row["apt_package"] for row in rows("debian", "error_class", "subject").values()}

    assert {name for (name,) in rows("other_systems", "debian")} <= on_debian


@pytest.mark.parametrize(
    "text", ["a; touch x", "$(touch x)", "-r/etc/x", "a'b", "a\ntouch x", "a`touch x`", "{wanted}"]
)
@pytest.mark.parametrize("column", ["package", "version", "python", "subject", "backend", "failed_requirement"])
def test_log_text_stays_out_of_commands_unless_it_is_a_plain_word(text, column):
    for facts, _ in CASES:
        advice = advise(failure(facts | {column: text}), suspect=f"{text}<1", newer=text)

        assert all(text not in word for command in advice.commands for word in [command, *shlex.split(command)])


def test_a_package_for_another_system_gets_its_marker():
    advice = advise(failure({"error_class": "platform_unsupported", "evidence": "No module named 'winreg'"}))

    assert "`demo; sys_platform == 'win32'`" in advice.hint


@pytest.mark.parametrize(
    ("facts", "says"),
    [
        (HEADER | {"tool": "rpmbuild"}, "`BuildRequires: libpq-devel`"),
        (HEADER | {"tool": "dpkg-buildpackage"}, "`libpq-dev` to `Build-Depends`"),
        (MODULE | {"tool": "rpmbuild"}, "`BuildRequires: python3dist(pyyaml)`"),
        (MODULE | {"tool": "conda-build"}, "`pyyaml` under `requirements: host`"),
    ],
)
def test_a_packager_s_user_is_sent_to_the_recipe(facts, says):
    advice = advise(failure(facts))

    assert says in advice.hint and "isolation" not in advice.hint and advice.commands == []


@pytest.mark.parametrize(
    ("error_class", "evidence", "says"),
    [
        ("network_error", "Cannot fetch index base URL http://index.example/simple/", "HTTPS"),
        ("pip_crash", "RuntimeError: Python 3.5 or later is required", "too new"),
        ("invalid_metadata", "ERROR: Invalid requirement: 'demo==>=1'", "in the command"),
        ("compile_error", "error: command 'gcc' failed with exit status 1", "is installed"),
        ("network_error", "[SSL: TLSV1_ALERT_PROTOCOL_VERSION] tlsv1 alert protocol version", "too old"),
        ("network_error", "[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed", "not trusted"),
        ("not_a_project", "(A pyproject.toml was found, but editable mode currently requires a setup.py)", "21.3"),
        ("import_error", "  import tests.tide\nImportError: No module named tide", "first part"),
        ("missing_module", 'File "/c/envs/_test/lib/a.py"\nImportError: No module named nose', "tests require"),
        ("unclassified", None, "went elsewhere"),
    ],
)
def test_the_hint_of_a_class_yields_to_the_evidence(error_class, evidence, says):
    assert says in advise(failure({"error_class": error_class, "evidence": evidence})).hint


def test_a_release_that_has_built_is_named():
    advice = advise(failure({"error_class": "removed_api", "subject": "imp", "python": "3.13"}), newer="2.1")

    assert advice.commands == ["pip install demo==2.1"]


def test_the_hint_of_a_user_s_rule_wins():
    rules = '[[rule]]\nid = "mine"\nhint = "Start the {licence} server."'

    assert advise(failure({"rule_id": "mine"}), rules).hint == "Start the {licence} server."
