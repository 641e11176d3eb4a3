"""Proves the advice: breaks real builds, runs the commands that piplake prints, and sees each package import.

It needs Python 3.12 or later (--python), uv, a C compiler and a package index. The cases of --system install
programs with apt and npm, so run those as root in a Debian container that you can throw away.
Exit status 1 means that a build did not break, or was not cured.
"""

import argparse
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import NamedTuple

import pipeline

PIP, UV = "pip install demo-cure==1.0", "uv pip install demo-cure==1.0"
BUILD = "cd demo_cure-1.0 && python -m build"
C_MODULE = """#include <Python.h>
{}
static struct PyModuleDef module = {{PyModuleDef_HEAD_INIT, "fast"}};
PyMODINIT_FUNC PyInit_fast(void) {{ return PyModule_Create(&module); }}
"""
EXTENSION = "ext_modules=[Extension('fast', ['fast.c'])]"


class Case(NamedTuple):
    kind: str
    code: str = ""  # what setup.py does first
    arguments: str = ""  # of setup()
    files: tuple[tuple[str, str], ...] = ()
    requires: tuple[str, ...] = ()
    command: str = PIP
    prepare: str = "true"
    variant: str = ""
    has_newer: bool = False
    system: bool = False


def c_source(code: str) -> tuple[tuple[str, str], ...]:
    return (("fast.c", C_MODULE.format(code)),)


def running(*command: str) -> str:
    return f"import subprocess; subprocess.check_call({list(command)})"


PKG_RESOURCES = Case("pkg_resources is gone", "import pkg_resources")
UNDECLARED = Case("an undeclared import", "import yaml")
CASES = [
    PKG_RESOURCES,
    PKG_RESOURCES._replace(variant="pip 24", prepare="uv pip install pip==24.0", command=f"{PIP} -v"),
    PKG_RESOURCES._replace(variant="uv", command=UV),
    PKG_RESOURCES._replace(variant="build", prepare="uv pip install build", command=BUILD),
    Case("setuptools.extern is gone", "from setuptools.extern import packaging"),
    Case("package_index is gone", "import setuptools.package_index"),
    Case("msvccompiler is gone", "import setuptools, distutils.msvccompiler"),
    Case("dry_run is gone", "import setuptools, distutils.dir_util as it; it.mkpath('made', dry_run=True)"),
    Case(
        "written for Cython 0.29",
        "from Cython.Build import cythonize",
        "ext_modules=cythonize('fast.pyx')",
        (("fast.pyx", "ctypedef void (*hook)() noexcept\ncdef void f():\n    pass\ncdef hook h = f\n"),),
        ("cython",),
    ),
    Case(
        "written for NumPy 1",
        "import numpy",
        "ext_modules=[Extension('fast', ['fast.c'], include_dirs=[numpy.get_include()])]",
        c_source("#include <numpy/arrayobject.h>\nint size(PyArray_Descr *it) { return it->elsize; }"),
        ("numpy",),
    ),
    UNDECLARED,
    UNDECLARED._replace(variant="uv", command=UV),
    Case("the program cython", running("cython", "--version")),
    Case("imp is gone", "import imp", has_newer=True),
    Case("written for Python 2", "print 'building'", has_newer=True),
    Case("a header of an older Python", "", EXTENSION, c_source('#include "longintrepr.h"'), has_newer=True),
    Case(
        "the C API has changed",
        "",
        EXTENSION,
        c_source("int tracing(PyThreadState *it) { return it->use_tracing; }"),
        has_newer=True,
    ),
    Case(
        "no repository for setuptools-scm",
        "import setuptools_scm; setuptools_scm.get_version()",
        requires=("setuptools-scm",),
    ),
    Case("no repository for pbr", "import pbr.packaging; pbr.packaging.get_version('other')", requires=("pbr",)),
    Case(
        "an ASCII locale",
        "open('README').read()",
        files=(("README", "café"),),
        prepare="export LC_ALL=C PYTHONCOERCECLOCALE=0 PYTHONUTF8=0",
    ),
    Case(
        "CMake 4",
        running("cmake", "-S.", "-Bout"),
        files=(("CMakeLists.txt", "cmake_minimum_required(VERSION 2.8)\nproject(demo NONE)\n"),),
        requires=("cmake>=4",),
    ),
    Case("the system's Python is closed", prepare="deactivate; PATH=/usr/bin:/bin", system=True),
    Case("a missing header", "", EXTENSION, c_source("#include <lz4.h>"), system=True),
    Case("a missing library", "", EXTENSION.replace("])]", "], libraries=['snappy'])]"), c_source(""), system=True),
    Case("a missing pkg-config file", running("pkg-config", "--print-errors", "libsodium"), system=True),
    Case("a missing program", running("bison", "--version"), system=True),
    Case("the program yarn", running("yarn", "--version"), system=True),
]


def write_sdist(folder: Path, version: str, case: Case) -> None:
    project = folder / f"demo_cure-{version}"
    project.mkdir()
    setup = f"setup(name='demo-cure', version='{version}', py_modules=['demo_cure'], {case.arguments})"
    files = {
        "setup.py": f"{case.code}\nfrom setuptools import Extension, setup\n{setup}\n",
        "pyproject.toml": f"[build-system]\nrequires = {['setuptools', *case.requires]}\n",
        "demo_cure.py": "",
        **dict(case.files),
    }
    for name, text in files.items():
        (project / name).write_text(text, encoding="utf-8")
    with tarfile.open(folder / f"sdists/{project.name}.tar.gz", "w:gz") as sdist:
        sdist.add(project, project.name)


def prove(case: Case, python: str, folder: Path) -> tuple[str, list[str]]:
    """The result, and the commands that were printed."""
    (folder / "sdists").mkdir()
    write_sdist(folder, "1.0", case)
    if case.has_newer:
        write_sdist(folder, "2.0", Case(case.kind))
    links = str(folder / "sdists")
    environment = os.environ | {"PIP_FIND_LINKS": links, "UV_FIND_LINKS": links, "DEBIAN_FRONTEND": "noninteractive"}
    subprocess.run(["uv", "venv", "--quiet", "--seed", "--python", python, folder / "venv"], check=True)

    def shell(*lines: str) -> subprocess.CompletedProcess[bytes]:
        script = "\n".join([". venv/bin/activate", f"{{ {case.prepare}; }} >/dev/null 2>&1", "exec 2>&1", *lines])
        return subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, input=b"y\n", capture_output=True)

    broken = shell(case.command)
    failures = [build for build in pipeline.explain(broken.stdout) if build["outcome"] == "failure"]
    if not broken.returncode or not failures:
        return "DID NOT BREAK" if not broken.returncode else "NO FAILURE READ", []
    if not (commands := failures[-1]["commands"]):
        return f"NO COMMAND for {failures[-1]['error_class']}: {failures[-1]['evidence']}", []
    enter, _, command = case.command.rpartition(" && ")
    builds_again = "demo-cure" in commands[-1] or command in commands[-1]
    cured = shell(
        enter,
        *commands,
        "" if builds_again else command,
        "pip install dist/*.whl" if case.command == BUILD else "",
        "python -I -c 'import demo_cure'",
    )
    return f"NOT CURED\n{cured.stdout.decode(errors='replace')[-1500:]}" if cured.returncode else "cured", commands


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--python", default=sys.executable, help="The Python that builds.")
    parser.add_argument("--system", action="store_true", help="Also the cases that install on this machine.")
    parser.add_argument("only", nargs="*", help="Only the kinds that have one of these words.")
    options = parser.parse_args()
    cured: dict[str, bool] = {}
    for case in CASES:
        if (case.system and not options.system) or not any(word in case.kind for word in options.only or [""]):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            result, commands = prove(case, options.python, Path(scratch))
        cured[case.kind] = cured.get(case.kind, True) and result == "cured"
        print(f"{', '.join(filter(None, (case.kind, case.variant)))}: {result}", *commands, sep="\n    ", flush=True)
    print(f"{sum(cured.values())} of {len(cured)} kinds of failure were cured.")
    sys.exit(0 if all(cured.values()) else 1)


if __name__ == "__main__":
    main()
