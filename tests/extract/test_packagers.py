"""The rows that packagers' logs give: whole logs of real runs, and the frames and tails that services keep."""

# A log's line stays whole.
# ruff: noqa: E501

import gzip
import json
import textwrap
from pathlib import Path

import pytest
from piplogs import analysed

FIXTURES = Path(__file__).parents[1] / "fixtures" / "packagers"
LABELS = [json.loads(line) for line in (FIXTURES / "labels.jsonl").read_text().splitlines()]

BUILT = "* Getting build dependencies for wheel...\n* Building wheel...\nSuccessfully built demo-1.0-py3-none-any.whl\n"
NO_HEADER = (
    "* Building wheel...\nrunning build_ext\nsrc/a.c:2:10: fatal error: lmdb.h: No such file or directory\n"
    "error: command 'gcc' failed with exit code 1\n\nERROR Backend subprocess exited when trying to invoke build_wheel\n"
)
SURVIVES = BUILT.replace("Succ", "a.c:1:10: fatal error: zstd.h: No such file or directory\nSucc")
PYTEST = "=== test session starts ===\nplatform linux -- Python 3.13.1, pytest-8.3.5, pluggy-1.6.0\n"
TESTS_PASS = PYTEST + "=== 3 passed in 0.12s ===\n"
TESTS_FAIL = PYTEST + "FAILED tests/test_a.py::test_sum - assert 3 == 4\n=== 1 failed, 2 passed in 0.12s ===\n"
NO_MODULE = "Traceback (most recent call last):\n  File \"gen.py\", line 1, in <module>\nModuleNotFoundError: No module named 'six'\n"
HUNK = "patching file setup.py\nHunk #1 FAILED at 3.\n1 out of 1 hunk FAILED -- saving rejects to file setup.py.rej\n"


def behind(prefix, text):
    return textwrap.indent(text, prefix, lambda line: True)


def rpm(stage, output, *, fails=False):
    end = f"error: Bad exit status from /var/tmp/rpm-tmp.a1 (%{stage})\n" if fails else "+ exit 0\n"
    return f"Executing(%{stage}): /bin/sh -e /var/tmp/rpm-tmp.a1\n+ umask 022\n{output}{end}"


def mock(name, output):
    return (
        f"Mock Version: 6.0\nExecuting command: ['bash', '-c', '/usr/bin/rpmbuild -bs --nodeps /builddir/build/SPECS/{name}.spec']\n"
        f"Wrote: /builddir/build/SRPMS/{name}-1.0-3.fc44.src.rpm\nChild return code was: 0\n"
        f"Executing command: ['bash', '-c', '/usr/bin/rpmbuild -bb --nodeps /builddir/build/SPECS/{name}.spec']\n"
        f"{rpm('prep', '')}{output}"
    )


MOCK_RAISES = (
    "Child return code was: 1\nEXCEPTION: [Error('Command failed: ')]\nTraceback (most recent call last):\n"
    '  File "/usr/lib/python3.12/site-packages/mockbuild/util.py", line 610, in do_with_status\n'
    "mockbuild.exception.Error: Command failed: \n"
)
WROTE = (
    "Processing files: python3-demo-1.0-3.fc44.noarch\nWrote: /builddir/build/RPMS/python3-demo-1.0-3.fc44.noarch.rpm\n"
)
WAITS = (
    rpm("generate_buildrequires", "Requirement not satisfied: six\n")
    + "Child return code was: 11\nGoing to install missing buildrequires. See root.log for details.\n"
)


def obs(output, verdict):
    return behind(
        "[   12s] ",
        f"processing recipe /home/abuild/rpmbuild/SOURCES/python-demo.spec ...\n{rpm('prep', '+ cd demo-1.0' + chr(10))}"
        f'{output}\nlamb07 {verdict} "build python-demo.spec" at Mon Jan  5 10:00:00 UTC 2026.\n',
    )


def dpkg(name, output, *, passed=False):
    end = (
        "info: binary-only upload (no source included)"
        if passed
        else "error: debian/rules binary subprocess returned exit status 2"
    )
    return (
        f"dpkg-buildpackage: info: source package {name}\ndpkg-buildpackage: info: source version 1:1.0+dfsg-3\n"
        f" debian/rules binary\n{output}dpkg-buildpackage: {end}\n"
    )


def sbuild(name, output, summary):
    return (
        f"sbuild (Debian sbuild) 0.88.3 on builder.example\n| {name} 1:1.0+dfsg-3 (amd64)   Wed, 14 Aug 2024 08:31:07 +0000 |\n"
        f"| Install package build dependencies     Wed, 14 Aug 2024 08:31:09 +0000 |\nSetting up python3-six (1.16.0-4) ...\n"
        f"| Build      |\nUnpack source\n-------------\n{output}| Cleanup      |\nPurging /<<BUILDDIR>>\n| Summary      |\n{summary}\n"
    )


RUNS_DPKG = "Command: dpkg-buildpackage --sanitize-env -us -uc -b\n"
PYBUILDS = f"   dh_auto_build -O--buildsystem=pybuild\nI: pybuild base:311: python3.12 -m build\n{SURVIVES}"
PYBUILD_TESTS = (
    f"   dh_auto_test -O--buildsystem=pybuild\nI: pybuild base:311: cd /b; python3.13 -m pytest\n{TESTS_FAIL}"
    "E: pybuild pybuild:389: test: plugin pyproject failed with: exit code=1: cd /b; python3.13 -m pytest\n"
    f"I: pybuild base:311: cd /b; python3.12 -m pytest\n{TESTS_PASS}"
    'dh_auto_test: error: pybuild --test -i python{version} -p "3.13 3.12" returned exit code 13\n'
)


def drv(name):
    return f"'/nix/store/0a1b2c3d-{name}.drv'"


def nix_fails(name, quoted=""):
    quote = (
        f"       last 10 log lines:\n{behind('       > ', quoted)}       For full logs, run 'nix log'.\n"
        if quoted
        else ""
    )
    return f"error: builder for {drv(name)} failed with exit code 1;\n{quote}"


NIX_BUILD = "Running phase: buildPhase\nExecuting pypaBuildPhase\n"
NIX_CHECK = "Running phase: pytestCheckPhase\nExecuting pytestCheckPhase\n"
HYDRA = (
    "Sourcing pypa-build-hook\nRunning phase: unpackPhase\nunpacking source archive /nix/store/0a1b-demo-1.0.tar.gz\n"
)


def emerge(name, output, phase=None):
    end = (
        f" * ERROR: {name}-1.0-r1::gentoo failed ({phase} phase):\n *   it failed\n * Call stack:\n"
        if phase
        else f">>> Completed installing {name}-1.0-r1 into /image\n"
    )
    return f">>> Emerging (1 of 2) {name}-1.0-r1::gentoo\n>>> Compiling source in /work ...\n{output}{end}"


def cibuildwheel(python, output):
    return f"Building cp{python}-manylinux_x86_64 wheel\nSetting up build environment...\n   ✓ 0.05s\n{output}"


WHEEL_BUILT = f"Building wheel...\n    + python -m build /project --wheel\n{BUILT}   ✓ 9.05s\n"
CIBW_FAILS = "   ✕ 0.71s\nError: Command ['sh', '-c', 'make'] failed with code 2. None\n"

# Each row is: tool, package, version, outcome, and for a failure its phase and class.
CASES = {
    "mock runs rpmbuild several times for one build": (
        mock("python-demo", WAITS + rpm("build", BUILT) + WROTE + "Child return code was: 0\n"),
        ["rpmbuild demo 1.0 success"],
    ),
    "Koji's build.log stops where requirements are lacking": (
        mock("python-demo", WAITS),
        ["rpmbuild demo 1.0 failure build_dependencies dependency_unresolved"],
    ),
    "mock's own traceback is no cause": (
        mock("python-demo", rpm("build", SURVIVES + "+ grep -q a b\n", fails=True) + MOCK_RAISES),
        ["rpmbuild demo 1.0 failure build_wheel recipe_error"],
    ),
    "a word in a recipe's last line is no guide": (
        mock("python-demo", rpm("build", BUILT + "cannot stamp /usr/bin/demo\n", fails=True)),
        ["rpmbuild demo 1.0 failure build_wheel recipe_error"],
    ),
    "nor does a package refuse there": (
        mock("python-demo", rpm("build", BUILT + "use a scratch folder instead\n", fails=True)),
        ["rpmbuild demo 1.0 failure build_wheel recipe_error"],
    ),
    "a recipe for conda that asks for a backend is Python's": (
        "Build variant: demo-1.0-hb0f4dca_0\n╭─ Running build for recipe: demo-1.0-hb0f4dca_0\n- setuptools\n"
        "╭─ Running build script\n× error Script failed with status 1\n",
        ["rattler-build demo 1.0 failure build_wheel recipe_error"],
    ),
    "mock stops a build that takes too long": (
        mock("python-demo", rpm("build", BUILT))
        + "Executing(%check): /bin/sh -e /var/tmp/rpm-tmp.a1\n"
        + PYTEST
        + "EXCEPTION: [commandTimeoutExpired('Timeout(18000) expired for command:\\n # rpmbuild')]\n",
        ["rpmbuild demo 1.0 failure test timeout"],
    ),
    "Fedora's check of imports": (
        mock(
            "python-demo",
            rpm("build", BUILT) + rpm("check", f"Check import: demo\n{NO_MODULE}Failed to import: demo\n", fails=True),
        ),
        ["rpmbuild demo 1.0 failure test import_error"],
    ),
    "a root.log of a build that went on": (
        behind(
            "DEBUG util.py:556:  ",
            "Executing command: ['dnf5', 'builddep', '/b/SRPMS/python-demo-1.0-3.fc44.src.rpm']\nComplete!\n",
        ),
        [],
    ),
    "a root.log with a requirement that is lacking": (
        behind(
            "DEBUG util.py:556:  ",
            "Executing command: ['dnf5', 'builddep', '/b/SRPMS/python-demo-1.0-3.fc44.src.rpm']\n"
            "Failed to resolve the transaction:\nNo match for argument: python3dist(six) >= 2\n",
        ),
        ["rpmbuild demo 1.0 failure build_dependencies dependency_unresolved"],
    ),
    "a C library that uses Python to build": (
        mock("libdemo", rpm("build", "+ python3 gen.py\n" + NO_MODULE, fails=True) + MOCK_RAISES),
        [],
    ),
    "a C library whose patch fails": (mock("zlib", rpm("prep", HUNK.replace("setup.py", "a.c"), fails=True)), []),
    "a tail of rpmbuild's tests": (
        TESTS_FAIL + "error: Bad exit status from /var/tmp/rpm-tmp.a1 (%check)\n",
        ["rpmbuild None None failure test test_failure"],
    ),
    "a tail of nothing but rpmbuild's summary": (
        "RPM build errors:\n    File not found: /b/BUILDROOT/python-demo-1.0-3.fc38.noarch/usr/lib/python3.11/site-packages/demo\n",
        ["rpmbuild demo 1.0 failure package artifact_rejected"],
    ),
    "mock's console without its first lines": (
        "Start: build setup for python-demo-1.0-3.fc44.src.rpm\n" + rpm("prep", HUNK, fails=True),
        ["rpmbuild demo 1.0 failure patch patch_failed"],
    ),
    "a tail in which a Rust crate lacks a requirement": (
        " dummy : Depends: librust-six-dev but it is not installable\nE: Package installation failed\n",
        [],
    ),
    "OBS": (obs(rpm("build", BUILT) + WROTE + "RPMLINT report:\n", "finished"), ["rpmbuild demo 1.0 success"]),
    "OBS refuses what rpmbuild wrote": (
        obs(
            rpm("build", BUILT)
            + WROTE
            + "RPMLINT report:\n(none): E: badness 10000 exceeds threshold 1000, aborting.\n",
            "failed",
        ),
        ["rpmbuild demo 1.0 failure package artifact_rejected"],
    ),
    "sbuild": (
        sbuild("demo", RUNS_DPKG + dpkg("demo", PYBUILDS, passed=True), "Status: successful"),
        ["sbuild demo 1.0 success"],
    ),
    "sbuild's stage holds dpkg's, and a later Python passes": (
        sbuild("demo", RUNS_DPKG + dpkg("demo", PYBUILDS + PYBUILD_TESTS), "Fail-Stage: build\nStatus: attempted"),
        ["sbuild demo 1.0 failure test test_failure"],
    ),
    "sbuild's stage holds a tool's failure": (
        sbuild("demo", RUNS_DPKG + dpkg("demo", PYBUILDS.replace(SURVIVES, NO_HEADER)), "Fail-Stage: build"),
        ["sbuild demo 1.0 failure build_wheel missing_header"],
    ),
    "sbuild cannot unpack": (
        sbuild("python-demo", HUNK + "E: FAILED [dpkg-source died]\n", "Fail-Stage: unpack"),
        ["sbuild demo 1.0 failure patch patch_failed"],
    ),
    "sbuild stops a build that hangs": (
        sbuild(
            "demo",
            f"{RUNS_DPKG}dpkg-buildpackage: info: source package demo\n{PYBUILDS}   dh_auto_test\n{PYTEST}"
            "make: *** [debian/rules:5: binary] Terminated\nE: Build killed with signal TERM after 150 minutes of inactivity\n",
            "Fail-Stage: build",
        ),
        ["sbuild demo 1.0 failure test timeout"],
    ),
    "a Ruby gem": (
        sbuild(
            "ruby-demo",
            RUNS_DPKG + dpkg("ruby-demo", "   dh_auto_install\n3 examples, 1 failure\n"),
            "Fail-Stage: build",
        ),
        [],
    ),
    "a tail as Debian's bug reports quote it": (
        behind("> ", PYBUILD_TESTS),
        ["dpkg-buildpackage None None failure test test_failure"],
    ),
    "nix -L builds side by side": (
        f"building {drv('python3.13-demo-1.0')}...\nbuilding {drv('python3.12-demo-1.0')}...\nbuilding {drv('zlib-1.3')}...\n"
        + behind("python3.13-demo> ", NIX_BUILD + NO_HEADER[:40])
        + "\n"
        + behind("python3.12-demo> ", NIX_BUILD + BUILT + NIX_CHECK + TESTS_FAIL)
        + behind("zlib> ", "Running phase: buildPhase\nNo space left on device\n")
        + behind("python3.13-demo> ", NO_HEADER)
        + nix_fails("python3.13-demo-1.0", NO_HEADER[-60:])
        + nix_fails("python3.12-demo-1.0")
        + f"error: 2 dependencies of derivation {drv('python3.13-other-2.0')} failed to build\n",
        ["nix demo 1.0 failure build_wheel missing_header", "nix demo 1.0 failure test test_failure"],
    ),
    "nix --keep-going quotes each": (
        f"building {drv('python3.13-demo-1.0')}...\nbuilding {drv('python3.13-other-2.0')}...\n"
        + nix_fails("python3.13-other-2.0", "Running phase: patchPhase\n" + HUNK)
        + nix_fails("python3.13-demo-1.0", NO_HEADER),
        ["nix demo 1.0 failure None missing_header", "nix other 2.0 failure patch patch_failed"],
    ),
    "a tail that nix names only at its end": (
        TESTS_FAIL + nix_fails("python3.13-demo-1.0"),
        ["nix demo 1.0 failure test test_failure"],
    ),
    "a quote that starts in the middle of the tests": (
        nix_fails("python3.13-demo-1.0", TESTS_FAIL.removeprefix(PYTEST)),
        ["nix demo 1.0 failure test test_failure"],
    ),
    "nix fetches another source than it should": (
        f"building {drv('source')}...\nerror: hash mismatch in fixed-output derivation {drv('source')}:\n   specified: sha256-a\n"
        f"error: 1 dependencies of derivation {drv('python3.13-demo-1.0')} failed to build\n",
        ["nix demo 1.0 failure download bad_archive"],
    ),
    "a C library fails under a Python package": (
        nix_fails("zlib-1.3", "a.c:1:1: error: b\n")
        + f"error: 1 dependencies of derivation {drv('python3.13-demo-1.0')} failed to build\n",
        [],
    ),
    "nix-build ends with a path": (
        f"building {drv('python3.13-demo-1.0')}...\n{NIX_BUILD}{BUILT}/nix/store/0a1b-python3.13-demo-1.0\n",
        ["nix demo 1.0 success"],
    ),
    "Hydra's log has no verdict": (
        HYDRA + NIX_BUILD + BUILT + NIX_CHECK + TESTS_PASS + "Finished executing pytestCheckPhase\n",
        ["nix demo 1.0 success"],
    ),
    "Hydra's log ends with the tests": (
        HYDRA + NIX_BUILD + BUILT + NIX_CHECK + TESTS_FAIL,
        ["nix demo 1.0 failure test test_failure"],
    ),
    "Hydra's log ends with the tool": (
        HYDRA + NIX_BUILD + NO_HEADER,
        ["nix demo 1.0 failure build_wheel missing_header"],
    ),
    "Hydra's log is cut off": (HYDRA + NIX_BUILD + BUILT + NIX_CHECK + PYTEST, ["nix demo 1.0 incomplete"]),
    "emerge --keep-going repeats the error at its end": (
        emerge("dev-python/demo", NO_HEADER, "compile")
        + emerge("dev-python/other", BUILT.replace("demo", "other"))
        + emerge("sys-libs/zlib", "")
        + " * ERROR: dev-python/demo-1.0-r1::gentoo failed (compile phase):\n",
        ["portage demo 1.0 failure build_wheel missing_header", "portage other 1.0 success"],
    ),
    "a tail of Portage's": (
        TESTS_FAIL + " * ERROR: app-misc/demo-1.0::guru failed (test phase):\n *   pytest failed with python3.13\n",
        ["portage demo 1.0 failure test test_failure"],
    ),
    "emerge finds no requirement": (
        'emerge: there are no ebuilds to satisfy "dev-python/six[python_targets_python3_13(-)]".\n'
        '(dependency required by "dev-python/demo-1.0::guru" [ebuild])\n(dependency required by "demo" [argument])\n',
        ["portage demo 1.0 failure build_dependencies dependency_unresolved"],
    ),
    "makepkg in German": (
        f"==> Erstelle Paket: python-demo 1:1.0-3 (Do 31 Dez)\n==> Beginne build()...\n{BUILT}==> Beginne check()...\n"
        f"{TESTS_FAIL}==> FEHLER: Ein Fehler geschah in check().\n",
        ["makepkg demo 1.0 failure test test_failure"],
    ),
    "a tail that the AUR's helper names": (
        "/usr/bin/python: No module named build\n==> ERROR: A failure occurred in build().\n    Aborting...\n"
        " -> error making: demo-exit status 4\n",
        ["makepkg demo None failure build_wheel missing_module"],
    ),
    "an AUR helper builds one after another": (
        "==> Making package: python-demo 1.0-3 (Thu)\n==> Retrieving sources...\n==> Making package: python-other 2.0-1 (Thu)\n"
        f"==> Retrieving sources...\n==> Making package: python-demo 1.0-3 (Thu)\n==> Starting build()...\n{BUILT}"
        "==> Finished making: python-demo 1.0-3 (Thu)\n==> Making package: python-other 2.0-1 (Thu)\n==> Starting build()...\n"
        f"{NO_HEADER}==> ERROR: A failure occurred in build().\n",
        ["makepkg demo 1.0 success", "makepkg other 2.0 failure build_wheel missing_header"],
    ),
    "abuild": (
        ">>> py3-demo: Building testing/py3-demo 1.0-r1 (using abuild 3.14.1-r0) started Tue\n"
        f">>> py3-demo: Unpacking /var/cache/demo-1.0.tar.gz...\n{BUILT}>>> py3-demo: Build complete at Tue\n",
        ["abuild demo 1.0 success"],
    ),
    "abuild finds no requirement": (
        ">>> py3-demo: Analyzing dependencies...\nERROR: unable to select packages:\n  py3-six (no such package):\n"
        ">>> ERROR: py3-demo: builddeps failed\n",
        ["abuild demo None failure build_dependencies dependency_unresolved"],
    ),
    "a tail of conda-build's imports": (
        f"import: 'demo'\n{NO_MODULE}WARNING: Tests failed for demo-1.0-pyhd8ed1ab_0.conda - moving package to /broken\n"
        "TESTS FAILED: demo-1.0-pyhd8ed1ab_0.conda\n",
        ["conda-build demo 1.0 failure test import_error"],
    ),
    "conda-build runs pip check": (
        "BUILD START: ['demo-1.0-pyhd8ed1ab_0.conda']\nTEST START: /b/demo-1.0-pyhd8ed1ab_0.conda\nimport: 'demo'\n+ pip check\n"
        "demo 1.0 requires six, which is not installed.\nTESTS FAILED: demo-1.0-pyhd8ed1ab_0.conda\n",
        ["conda-build demo 1.0 failure test dependency_unresolved"],
    ),
    "conda-build cannot solve for an R package": (
        "Attempting to finalize metadata for r-demo\n"
        "conda_build.exceptions.DependencyNeedsBuildingError: Unsatisfiable dependencies for platform linux-64: {'r-six'}\n",
        [],
    ),
    "cibuildwheel names a later Python's build by an earlier one": (
        f"Here we go!\nRunning before_all...\n   ✓ 1.05s\n{cibuildwheel(312, WHEEL_BUILT)}✓ cp312-manylinux_x86_64 finished in 9.55s\n"
        + cibuildwheel(313, f"Building wheel...\n    + python -m build /project --wheel\n{NO_HEADER}{CIBW_FAILS}"),
        ["cibuildwheel demo 1.0 success", "cibuildwheel demo 1.0 failure build_wheel missing_header"],
    ),
    "cibuildwheel's package is not what before_build installs": (
        cibuildwheel(
            312,
            "Running before_build...\nCollecting six\nBuilding wheels for collected packages: six\nSuccessfully built six\n",
        )
        + f"{WHEEL_BUILT}Testing wheel...\n{TESTS_FAIL}{CIBW_FAILS}",
        ["cibuildwheel demo 1.0 failure test test_failure"],
    ),
    "cibuildwheel fails before any identifier": (
        f"Here we go!\nRunning before_all...\n    + sh -c 'yum install a'\nsh: yum: not found\n{CIBW_FAILS}",
        ["cibuildwheel None None failure build_dependencies missing_tool"],
    ),
    "cibuildwheel as copied from GitHub's page": (
        behind("  ", f"+ python -m build /project --wheel\n{NO_HEADER}") + CIBW_FAILS,
        ["cibuildwheel None None failure build_wheel missing_header"],
    ),
    "a script that speaks as cibuildwheel, PDM and Hatch do": (
        f"Building sdist...\n[wheel]\nuniversal = 1\n{BUILT}Repairing wheel...\nTesting wheel...\n",
        ["build demo 1.0 success"],
    ),
    "a tool in the shell that nix has set up": (
        f"building {drv('python3-3.13.12-env')}...\n{NO_HEADER}",
        ["build None None failure build_wheel missing_header"],
    ),
    "a guess at the words of tests yields to their stage": (
        mock("python-demo", rpm("check", "The fixtures are no longer shipped\n", fails=True)),
        ["rpmbuild demo 1.0 failure test test_failure"],
    ),
    "an exception in the tests is not one in build code": (
        mock(
            "python-demo",
            rpm("check", NO_MODULE.replace("ModuleNotFoundError: No module named", "NameError:"), fails=True),
        ),
        ["rpmbuild demo 1.0 failure test test_failure"],
    ),
    "a solver's account of Python is no refusal of it": (
        ">>> py3-demo: Analyzing dependencies...\nERROR: unable to select packages:\n  python3-3.12.3-r1:\n"
        "    breaks: py3-six-1.0-r0[python3~3.11]\n>>> ERROR: py3-demo: builddeps failed\n",
        ["abuild demo None failure build_dependencies dependency_unresolved"],
    ),
    "pbuilder finds no requirement": (
        "I: Copying source file\nI: copying [python-demo_1.0-2.dsc]\nI: Installing the build-deps\n"
        "E: pbuilder-satisfydepends failed.\n",
        ["pbuilder demo 1.0 failure build_dependencies dependency_unresolved"],
    ),
    "a tail of conda-build's success": ("TEST END: /b/demo-1.0-py312_0.conda\n", ["conda-build demo 1.0 success"]),
    "maturin on its own": (
        "🔗 Found pyo3 bindings\nerror[E0425]: cannot find value `a` in this scope\n💥 maturin failed\n",
        ["maturin None None failure build_wheel rust_error"],
    ),
    "a check that passes is no build": ("Checking dist/demo-1.0.tar.gz: PASSED\n", []),
    "delocate refuses the wheel that was built": (
        f"{BUILT}Fixing: dist/demo-1.0-py3-none-any.whl\nTraceback (most recent call last):\n"
        '  File "/v/site-packages/delocate/libsana.py", line 1, in a\ndelocate.libsana.DelocationError: Could not find all dependencies.\n',
        ["build demo 1.0 failure package artifact_rejected"],
    ),
    "twine passes one file and refuses the other": (
        f"{BUILT}Checking dist/demo-1.0-py3-none-any.whl: FAILED\nChecking dist/demo-1.0.tar.gz: PASSED\n",
        ["build demo 1.0 failure package artifact_rejected"],
    ),
}


@pytest.fixture(scope="module")
def rows():
    """By a case's name or a fixture's file. One batch reads them all."""
    logs = {name: text.encode() for name, (text, _) in CASES.items()}
    logs |= {label["file"]: gzip.decompress((FIXTURES / label["file"]).read_bytes()) for label in LABELS}
    builds = analysed(*logs.values()).builds
    return {name: builds.filter(log=log).to_dicts() for log, name in enumerate(logs)}


def in_words(row):
    cause = ("failed_phase", "error_class") if row["outcome"] == "failure" else ()
    return " ".join(str(row[name]) for name in ("tool", "package", "version", "outcome", *cause))


@pytest.mark.parametrize("name", CASES)
def test_each_python_package_of_a_packager_is_one_row(rows, name):
    assert [in_words(row) for row in rows[name]] == CASES[name][1]


@pytest.mark.parametrize("label", LABELS, ids=lambda label: Path(label["file"]).stem)
def test_a_whole_log_gives_the_row_of_its_label(rows, label):
    found = rows[label["file"]]

    assert len(found) == label.get("runs", int(label["outcome"] is not None))
    for row in found[-1:]:
        judged = [name for name in ("outcome", "package", "version", "subject") if name in label]
        judged += ["python"] * label.get("python_in_log", False)
        assert {name: row[name] for name in judged} == {name: label[name] for name in judged}
        assert row["error_class"] in label.get("error_class", [None])


def test_the_python_is_the_one_that_failed_not_the_last_or_the_packagers_own(rows):
    pythons = {name: [row["python"] for row in found] for name, found in rows.items()}

    assert pythons["sbuild's stage holds dpkg's, and a later Python passes"] == ["3.13"]
    assert pythons["nix -L builds side by side"] == ["3.13", "3.12"]
    assert pythons["cibuildwheel names a later Python's build by an earlier one"] == ["3.12", "3.13"]
    assert pythons["mock's own traceback is no cause"] == [None]
