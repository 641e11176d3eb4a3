"""Writes two months of a made-up build farm: OUT_DIR/logs in the piwheels layout, and its table as OUT_DIR/builds.csv.

Some packages always fail, each in its own way, and now and then a download breaks and is tried again. On top come four
incidents, which --no-incidents leaves out of the otherwise same archive:

- the disk is full during the last night
- setuptools 82.0.0 takes pkg_resources away from the packages that import it
- tidewire 1.10 does not compile, where 1.9 did
- a few extensions import imp, which Python 3.13 lacks
"""

import argparse
import csv
import gzip
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path

from demo_logs import Build, Fault, Log, in_compiler, in_setup, lacking_header, lacking_requirement

FIRST_DAY = datetime(2026, 1, 15)
DAYS = 60
RELEASES_A_DAY = 56
PYTHONS = ("3.9", "3.11", "3.13")
DISK_FULL_FROM = FIRST_DAY + timedelta(days=DAYS - 1, hours=1)
DISK_FULL_UNTIL = DISK_FULL_FROM + timedelta(hours=6)
# The day on which each release arrives.
REQUIREMENTS = {
    "setuptools": {0: "80.9.0", 14: "80.10.1", 31: "81.0.0", 51: "82.0.0"},
    "hatchling": {0: "1.27.0", 22: "1.28.0"},
    "flit_core": {0: "3.12.0"},
    "cython": {0: "3.1.6", 40: "3.2.0"},
}

NO_SPACE = Fault("compile", "error: could not write to 'build/lib/{name}/__init__.py': No space left on device")
NO_PKG_RESOURCES = in_setup("import pkg_resources", "ModuleNotFoundError: No module named 'pkg_resources'")
NO_IMP = in_setup("import imp", "ModuleNotFoundError: No module named 'imp'")
BAD_COMMIT = in_compiler("src/core.c:88:17: error: ‘TIDE_FRAME_MAX’ undeclared (first use in this function)")
NO_DNS = in_setup(
    "urlretrieve(DATA_URL, target)",
    "urllib.error.URLError: <urlopen error [Errno -3] Temporary failure in name resolution>",
)


def lacking_file(name: str) -> Fault:
    return in_setup(
        f"text = open('{name}').read()", f"FileNotFoundError: [Errno 2] No such file or directory: '{name}'"
    )


# How many packages have each lasting fault.
LASTING_FAULTS = {
    lacking_file("requirements.txt"): 11,
    lacking_file("README.md"): 4,
    Fault("wheels_only"): 9,
    Fault("newer_python"): 14,
    in_setup("import numpy", "ModuleNotFoundError: No module named 'numpy'"): 5,
    in_setup("VERSION = os.environ['RELEASE_TAG']", "KeyError: 'RELEASE_TAG'"): 2,
    lacking_header("libpq-fe.h"): 4,
    lacking_header("portaudio.h"): 3,
    lacking_header("hdf5.h"): 2,
    lacking_header("acme/camera_sdk.h"): 1,
    lacking_header("yaml.h", optional=True): 3,
    in_compiler(
        "/usr/bin/ld: cannot find -lpq: No such file or directory\ncollect2: error: ld returned 1 exit status"
    ): 1,
    in_compiler("src/core.c:31:9: error: unknown type name ‘__m128i’"): 3,
    Fault("compile", "error: command 'swig' failed: No such file or directory"): 2,
    Fault("compile", "stage 2 of the table generator came back with verdict 7"): 1,
    lacking_requirement("torch"): 4,
    lacking_requirement("jaxlib"): 1,
}
STEMS = "amber birch cobalt dune ember fjord garnet heron indigo juniper kelp lumen marl nimbus onyx pika quill rowan"
STEMS += " sorrel tansy umber vetch willow yarrow zircon alder basalt cirrus dace eider"
ENDINGS = ["", "-cli", "-client", "-core", "-io", "-sdk", "-tools", "-utils", "db", "flow", "kit", "lab", "ly", "mesh"]
ENDINGS += ["net", "plot", "py", "scan", "sync", "ware", "-api", "-auth", "-cache", "-data", "fmt", "grid", "log", "ml"]


@dataclass
class Package:
    name: str
    requirements: tuple[str, ...] = ("setuptools",)
    compiled: bool = False
    ready_made: bool = False
    fault: Fault | None = None
    weakness: Fault | None = None  # What an incident brings out.
    minor: int = 0


def packages(rng: random.Random) -> list[Package]:
    names = [stem + ending for stem, ending in product(STEMS.split(), ENDINGS)]
    rng.shuffle(names)
    made = [
        Package(names.pop(), compiled=fault.stage in ("compile", "optional_extension"), fault=fault)
        for fault, count in LASTING_FAULTS.items()
        for _ in range(count)
    ]
    made += [Package(names.pop(), weakness=NO_PKG_RESOURCES) for _ in range(90)]
    made += [Package(names.pop(), compiled=True, weakness=NO_IMP) for _ in range(8)]
    made += [Package(names.pop(), ("cython", "setuptools"), compiled=True) for _ in range(70)]
    made += [Package(names.pop(), ready_made=True) for _ in range(25)]
    return made + [Package(name, (rng.choice(["setuptools", "hatchling", "flit_core"]),)) for name in names]


def fault_of(package: Package, build: Build, incidents: bool) -> Fault | None:
    if package.fault == Fault("newer_python"):
        return package.fault if build.python == PYTHONS[0] else None
    if package.fault or package.ready_made or not incidents:
        return package.fault
    if DISK_FULL_FROM <= build.started_at < DISK_FULL_UNTIL:
        return NO_SPACE
    shows = {
        NO_PKG_RESOURCES: build.requirements.get("setuptools") == "82.0.0",
        NO_IMP: build.python == "3.13",
        BAD_COMMIT: build.version == "1.10",
    }
    return package.weakness if package.weakness and shows[package.weakness] else None


def attempts(package: Package, version: str, released: datetime, incidents: bool) -> Iterator[Build]:
    """As on piwheels, a release goes to the next Python only if it failed or its wheel is tied to one."""
    rng = random.Random(f"{package.name} {version} {released}")
    day = (released - FIRST_DAY).days
    installed = {
        name: REQUIREMENTS[name][max(arrival for arrival in REQUIREMENTS[name] if arrival <= day)]
        for name in package.requirements
    }
    for turn, python in enumerate(PYTHONS):
        started_at = released + timedelta(minutes=10 * turn)
        build = Build(package.name, version, python, started_at, installed, package.compiled, package.ready_made)
        build.fault = fault_of(package, build, incidents)
        if rng.random() < 0.006 and build.succeeds and not package.ready_made:
            yield replace(build, fault=NO_DNS)
            build.started_at += timedelta(minutes=5)
        yield build
        if build.fault == NO_SPACE and rng.random() < 0.3:
            retry = replace(build, started_at=started_at + timedelta(hours=9))
            yield replace(retry, fault=fault_of(package, retry, incidents))
        if build.succeeds and not package.compiled:
            return


def farm(seed: int, incidents: bool) -> list[Build]:
    rng = random.Random(seed)
    index = packages(rng)
    tidewire = Package("tidewire", compiled=True, weakness=BAD_COMMIT)
    releases = [
        (tidewire, version, FIRST_DAY + timedelta(days=day, hours=15))
        for version, day in {"1.8": 4, "1.9rc1": 21, "1.9": 30, "1.10": DAYS - 1}.items()
    ]
    for day in range(DAYS):
        midnight = FIRST_DAY + timedelta(days=day)
        count = round(RELEASES_A_DAY * (0.75 if midnight.weekday() >= 5 else 1.1) * rng.uniform(0.85, 1.15))
        for package in rng.sample(index, count):
            package.minor += 1
            version = f"{len(package.name) % 3}.{len(package.name) + package.minor}.0"
            releases.append((package, version, midnight + timedelta(hours=rng.uniform(0, 23))))
    builds = [build for release in releases for build in attempts(*release, incidents)]
    return sorted(builds, key=lambda build: build.started_at)


def write(folder: Path, builds: list[Build]) -> None:
    """A few logs are lost or cut off, and the farm's table was exported before the last days."""
    table = [["build_id", "package", "version", "built_by", "built_at", "duration", "status", "abi_tag"]]
    for build_id, build in enumerate(builds, 16_000_001):
        log = Log(build)
        if build.started_at < FIRST_DAY + timedelta(days=DAYS - 7):
            duration, abi = f"0{log.now - build.started_at}", "cp" + build.python.replace(".", "")
            status = "t" if build.succeeds else "f"
            table.append([str(build_id), build.name, build.version, "1", str(log.now), duration, status, abi])
        luck = random.Random(str(build.started_at)).random() if build.fault is None else 1
        if luck >= 0.002:
            digits = f"{build_id:012}"
            path = folder / "logs" / digits[:4] / digits[4:8] / f"{digits[8:]}.txt.gz"
            path.parent.mkdir(parents=True, exist_ok=True)
            lines = log.lines[:-4] if luck < 0.006 and build.compiled else log.lines
            path.write_bytes(gzip.compress("".join(lines).encode(), compresslevel=3, mtime=0))
    with (folder / "builds.csv").open("w", newline="") as file:
        csv.writer(file).writerows(table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="OUT_DIR")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-incidents", dest="incidents", action="store_false")
    options = parser.parse_args()
    if (options.folder / "logs").exists():
        parser.error(f"{options.folder}/logs exists already. Remove it, or name another folder.")
    builds = farm(options.seed, options.incidents)
    write(options.folder, builds)
    print(f"Wrote {len(builds):,} made-up builds to {options.folder}")


if __name__ == "__main__":
    main()
