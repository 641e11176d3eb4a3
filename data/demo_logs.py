"""The text of one made-up build, as `pip wheel --log` 25.3 writes it. make_demo.py decides what happens."""

import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta

PIP = "/usr/lib/python3/dist-packages/pip"
LABELS = {
    "requirements": "Installing build dependencies",
    "setup": "Getting requirements to build wheel",
    "metadata": "Preparing metadata (pyproject.toml)",
    "compile": "Building wheel for {name} (pyproject.toml)",
}


@dataclass(frozen=True)
class Fault:
    """Where a build goes wrong, and what the tool prints there. {name} and {source} are filled in."""

    stage: str  # wheels_only, newer_python, optional_extension, or a key of LABELS
    output: str = ""


@dataclass
class Build:
    name: str
    version: str
    python: str
    started_at: datetime
    requirements: dict[str, str] = field(default_factory=dict)
    compiled: bool = False
    ready_made: bool = False
    fault: Fault | None = None

    @property
    def succeeds(self) -> bool:
        return self.fault is None or self.fault.stage == "optional_extension"


class Log:
    def __init__(self, build: Build) -> None:
        self.build = build
        self.now = build.started_at
        self.lines: list[str] = []
        self._random = random.Random(f"{build.name} {build.python} {build.started_at}")
        self._module = build.name.replace("-", "_")
        self._sdist = f"{self._module}-{build.version}.tar.gz"
        self._source = f"/tmp/pip-wheel-{self._token(8)}/{build.name}_{self._token(32)}"
        tracker = f"/tmp/pip-build-tracker-{self._token(8)}"
        self._say(f"Created temporary directory: {tracker}\nCreated build tracker: {tracker}")
        if self._search() and self._download() and self._prepare():
            self._build_wheel()
        self._say(f"Removed build tracker: '{tracker}'")

    def _search(self) -> bool:
        build, page = self.build, f"https://index.example/simple/{self.build.name}/"
        request, link = f"{build.name}=={build.version}", f"https://files.index.example/{self._sdist}"
        self._say(f"1 location(s) to search for versions of {build.name}:\n* {page}\nGetting page {page}")
        self._say(f"Fetched page {page} as application/vnd.pypi.simple.v1+json", seconds=0.8)
        if self._fails_at("wheels_only"):
            wheel = link.replace(".tar.gz", "-py3-none-any.whl")
            self._say(f"Skipping link: No binaries permitted for {build.name}: {wheel}", 2)
        elif self._fails_at("newer_python"):
            self._say(f"Link requires a different Python ({build.python}.2 not in: '>=3.10'): {link}", 2)
        else:
            self._say(f"Found link {link} (from {page}), version: {build.version}", 2)
            self._say(f"Given no hashes to check 1 links for project '{build.name}': discarding no candidates")
            self._say(f"Collecting {request}")
            return True
        self._say(f"ERROR: Could not find a version that satisfies the requirement {request} (from versions: none)")
        self._give_up("DistributionNotFound", f"No matching distribution found for {request}")
        return False

    def _download(self) -> bool:
        file = self._sdist.replace(".tar.gz", "-py3-none-any.whl") if self.build.ready_made else self._sdist
        self._say(f"Downloading {file} ({self._random.randint(11, 900)} kB)", 2, seconds=0.3)
        if self.build.ready_made:
            self._say(f"Saved /tmp/wheels/{file}", seconds=0.5)
        return not self.build.ready_made

    def _prepare(self) -> bool:
        installed = self.build.requirements
        nested = [f"Using pip 25.3 from {PIP} (python {self.build.python})"]
        for name, version in installed.items():
            nested += [f"Collecting {name}", f"  Downloading {name}-{version}-py3-none-any.whl (412 kB)"]
        done = "Successfully installed " + " ".join(f"{name}-{version}" for name, version in installed.items())
        steps = [
            ("requirements", "\n".join(nested), f"Installing collected packages: {', '.join(installed)}\n{done}", 9),
            ("setup", "", "running egg_info", 2),
            ("metadata", "", "running dist_info", 2),
        ]
        for stage, opening, closing, seconds in steps:
            if not self._phase(stage, opening, closing, seconds):
                self._give_up("InstallationError", f"Failed to build '{self.build.name}' when {LABELS[stage].lower()}")
                return False
        self._say(
            f"Source in {self._source} has version {self.build.version}, which satisfies requirement "
            f"{self.build.name}=={self.build.version} from https://files.index.example/{self._sdist}",
            2,
        )
        return True

    def _build_wheel(self) -> None:
        build, abi = self.build, self.build.python.replace(".", "")
        opening = "running bdist_wheel\nrunning build\nrunning build_py"
        if build.compiled:
            opening += (
                f"\nrunning build_ext\nbuilding '{self._module}._core' extension\n"
                f"arm-linux-gnueabihf-gcc -O2 -fPIC -I/usr/include/python{build.python} -c src/core.c "
                f"-o build/temp.linux-armv7l-cpython-{abi}/src/core.o"
            )
        if self._fails_at("optional_extension"):
            opening += "\n" + self._fault_output()
        self._say(f"Building wheels for collected packages: {build.name}")
        if self._phase("compile", opening, "installing to build/bdist.linux-armv7l/wheel", 45 if build.compiled else 3):
            tags = f"cp{abi}-cp{abi}-linux_armv7l" if build.compiled else "py3-none-any"
            self._say(
                f"Created wheel for {build.name}: filename={self._module}-{build.version}-{tags}.whl "
                f"size={self._random.randint(4_000, 900_000)} sha256={self._token(64)}",
                2,
            )
            self._say(f"Successfully built {build.name}")
        else:
            self._say(f"ERROR: Failed building wheel for {build.name}", 2)
            self._say(f"Failed to build {build.name}")
            self._give_up("CommandError", "Failed to build one or more wheels")

    def _phase(self, stage: str, opening: str, closing: str, seconds: float) -> bool:
        label, fails = LABELS[stage].format(name=self.build.name), self._fails_at(stage)
        command = f"installing build dependencies for {self.build.name}" if stage == "requirements" else label
        self._say(f"{label}: started\nRunning command {command}\n{opening}", 2)
        self._say(self._fault_output() if fails else closing, 2, seconds)
        if fails:
            self._say(f"ERROR: {command} exited with 1\n[bold magenta]cwd[/]: {self._source}", 2)
        self._say(f"{label}: finished with status '{'error' if fails else 'done'}'", 2)
        return not fails

    def _give_up(self, exception: str, message: str) -> None:
        self._say(
            f"ERROR: {message}\nException information:\nTraceback (most recent call last):\n"
            f'  File "{PIP}/_internal/cli/base_command.py", line 107, in _run_wrapper\n'
            f"    status = _inner_run()\npip._internal.exceptions.{exception}: {message}"
        )

    def _fails_at(self, stage: str) -> bool:
        return self.build.fault is not None and self.build.fault.stage == stage

    def _fault_output(self) -> str:
        assert self.build.fault is not None
        return self.build.fault.output.replace("{name}", self._module).replace("{source}", self._source)

    def _say(self, text: str, indent: int = 0, seconds: float = 0.01) -> None:
        self.now += timedelta(seconds=seconds * self._random.lognormvariate(0, 0.5))
        stamp = self.now.isoformat(timespec="milliseconds").replace(".", ",")
        self.lines += [f"{stamp} {' ' * indent}{line}\n" for line in text.splitlines()]

    def _token(self, length: int) -> str:
        return self._random.randbytes(length // 2).hex()


def in_setup(statement: str, exception: str) -> Fault:
    return Fault(
        "setup",
        "Traceback (most recent call last):\n"
        f'  File "{PIP}/_vendor/pyproject_hooks/_in_process/_in_process.py", line 389, in <module>\n    main()\n'
        f'  File "{{source}}/setup.py", line 9, in <module>\n    {statement}\n{exception}',
    )


def in_compiler(diagnostic: str) -> Fault:
    return Fault("compile", f"{diagnostic}\nerror: command '/usr/bin/arm-linux-gnueabihf-gcc' failed with exit code 1")


def lacking_header(header: str, *, optional: bool = False) -> Fault:
    diagnostic = (
        f"src/core.c:4:10: fatal error: {header}: No such file or directory\n"
        f"    4 | #include <{header}>\ncompilation terminated."
    )
    warning = "warning: build_ext: building extension \"{name}._core\" failed: command 'gcc' failed with exit code 1"
    return Fault("optional_extension", f"{diagnostic}\n{warning}") if optional else in_compiler(diagnostic)


def lacking_requirement(name: str) -> Fault:
    return Fault(
        "requirements",
        f"ERROR: Could not find a version that satisfies the requirement {name} (from versions: none)\n"
        f"ERROR: No matching distribution found for {name}",
    )
