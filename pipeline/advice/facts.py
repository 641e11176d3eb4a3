"""What the entries of the data files may ask about a build. Each fact is text, and empty where it is not known.

sql/cures/helpers/2_advice.sql derives the same facts for the view `fixes`, and a test holds the two together.
"""

import re
from collections.abc import Mapping
from typing import Any

from pipeline.advice.entries import first_fitting, rows, system_labels

Build = Mapping[str, Any]

# Text from a log enters a command or a hint only in this shape, which no shell splits, expands or takes for an option.
_PLAIN_WORD = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,99}")
_AS_THEY_ARE = ("rule_id", "evidence", "confidence", "platform")
_FIRST_WITH_BUILD_CONSTRAINT = (25, 3)
_FIRST_WITH_PEP_517 = (19, 0)
_WORDS_OF_AN_EARLY_PIP = (
    r"Downloading/unpacking |setup\.py \(path:|[Cc]ommand .?python setup\.py egg_info|Storing \w+ log"
)


def facts_of(build: Build, suspect: str | None, newer: str | None) -> dict[str, str]:
    facts = {name: build.get(name) or "" for name in _AS_THEY_ARE}
    facts |= {name: _plain(build.get(name)) for name in ("package", "version", "python", "backend")}
    package, version, requirement = facts["package"], facts["version"], _plain(build.get("failed_requirement"))
    subject = build.get("subject") or build.get("survived_subject") or ""
    labels = build.get("labels") or {}
    name, _, below = (suspect or "").partition("<")
    facts |= {
        "error_class": build.get("error_class") or build.get("survived_class") or "",
        "subject": subject,
        "text": f"{facts['evidence']}\n{build.get('excerpt') or ''}",
        "distro": " ".join(labels[key] for key in system_labels() if labels.get(key)).lower(),
        "tool": build.get("tool") or "pip",
        "pip": _age_of_pip(build.get("pip_version"), build.get("excerpt") or ""),
        "release": package and version and f"{package}=={version}",
        # The package that is at fault: the build's own, or a requirement that blocks it.
        "culprit": requirement or package or "PACKAGE",
        "blocked": _yes(requirement not in ("", package) and not build.get("transient")),
        "own_module": _yes(_normalised(subject) == (requirement or package) != ""),
        "project": _project(subject),
        "cut_off": _yes(cause_is_cut_off(build)),
        "suspect": _plain(name) and _plain(below) and f"{name}<{below}",
        "newer": _plain(newer),
    }
    shown = build.get("system") or (first_fitting("system", facts) or {}).get("name")
    facts |= {"system": shown or "debian", "assumed": _yes(not shown)}
    return facts | {
        "system_package": _system_package(facts, facts["system"]),
        "on_fedora": _system_package(facts, "fedora"),
    }


def cause_is_cut_off(build: Build) -> bool:
    is_cut = build.get("cut") or build.get("log_outcome") == "incomplete"
    return bool(is_cut) and build.get("error_class") == "unclassified"


def with_backend(facts: Mapping[str, str]) -> str:
    """What is wanted, after what a build without isolation needs as well."""
    backend = ["setuptools", "wheel"] if facts["backend"] in ("", "setuptools") else [_project(facts["backend"])]
    return " ".join([*(name for name in backend if name != facts["wanted"]), facts["wanted"]])


def header_folder(facts: Mapping[str, str]) -> str:
    """Where Debian puts a header, if the compiler does not look there by itself."""
    row = _debian_row(facts)
    if (
        facts["error_class"] != "missing_header"
        or facts["system"] != "debian"
        or facts["wanted"] != row.get("apt_package")
    ):
        return ""
    folder = row["file"][: -len(row["subject"]) - 1]
    return folder if folder.startswith("/usr/include/") and not re.search(r"linux-gnu|python|\d\.\d", folder) else ""


def _system_package(facts: Mapping[str, str], system: str) -> str:
    on_debian = _debian_row(facts).get("apt_package", "")
    if system == "debian":
        return on_debian
    return rows("other_systems", "debian").get((on_debian,), {}).get(system, "")


def _debian_row(facts: Mapping[str, str]) -> dict[str, str]:
    return rows("debian", "error_class", "subject").get((facts["error_class"], facts["subject"].lower()), {})


def _project(module: str) -> str:
    """What an index calls the project that has this module, program or backend."""
    known = rows("projects", "name").get((module.lower(),))
    return known["project"] if known else _normalised(_plain(module))


def _age_of_pip(version: str | None, excerpt: str) -> str:
    found = re.match(r"([0-9]{1,4})\.([0-9]{1,4})", version or "")
    if not found:
        return "unisolated" if re.search(_WORDS_OF_AN_EARLY_PIP, excerpt) else ""
    release = int(found[1]), int(found[2])
    return (
        "new" if release >= _FIRST_WITH_BUILD_CONSTRAINT else "old" if release >= _FIRST_WITH_PEP_517 else "unisolated"
    )


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _plain(text: str | None) -> str:
    return text if text and _PLAIN_WORD.fullmatch(text) else ""


def _yes(holds: object) -> str:
    return "yes" if holds else ""
