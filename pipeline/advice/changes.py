"""Of all that differs between a good build and a failure, what can explain the cause?"""

import re

from pipeline.advice import Advice
from pipeline.advice.facts import Build

# A build requirement runs the compiler and reads the files, but does not make mistakes in them.
_NOT_OF_REQUIREMENTS = frozenset(
    {"compile_error", "link_error", "rust_error", "syntax_error", "missing_file", "refused_by_package", "patch_failed"}
    | {"missing_header", "missing_library", "missing_tool", "platform_unsupported", "python_unsupported"}
)
# But these write C code, or bring headers.
_MARKS = {"cython": r"(?i)__pyx|\.pyx", "numpy": r"NPY_|PyArray|numpy/", "pybind11": "pybind11", "cffi": "_cffi_"}


def is_named(requirement: str, build: Build, advice: Advice) -> bool:
    """Does the failure itself point at this requirement?"""
    if advice.action == "pin":
        return advice.wanted.partition("<")[0] == requirement
    text = f"{build.get('evidence')}\n{build.get('excerpt')}"
    return requirement in _MARKS and bool(re.search(_MARKS[requirement], text))


def likeliest_setting(build: Build, advice: Advice) -> str:
    """Of release, Python and platform."""
    if advice.action == "newer" or build["error_class"] in ("python_unsupported", "syntax_error"):
        return "Python"
    return "platform" if build["error_class"] == "platform_unsupported" else "release"


def can_explain(requirement: str, build: Build, advice: Advice) -> bool:
    if advice.action in ("pin", "newer") or build.get("transient") or build["error_class"] in _NOT_OF_REQUIREMENTS:
        return is_named(requirement, build, advice)
    return True
