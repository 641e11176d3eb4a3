"""Jobs of CI systems, docker and scripts: their verdicts, their failed steps, and the builds in them."""

import polars as pl
import pytest
from piplogs import analysed

from pipeline.batch import analyse, scan
from pipeline.classify.rule_set import load_rules
from pipeline.extract.frames import VERDICTS

INSTALLS = "Collecting demo==1.0\nInstalling collected packages: demo\nSuccessfully installed demo-1.0\n"
BREAKS_OFF = "Collecting demo==1.0\n  Downloading demo-1.0.tar.gz (12 kB)\n"
FAILS = BREAKS_OFF + (
    "  Preparing metadata (setup.py): started\n  Preparing metadata (setup.py): finished with status 'error'\n"
    "  error: subprocess-exited-with-error\n      /bin/sh: 1: swig: not found\nerror: metadata-generation-failed\n"
)
UPGRADES_PIP = "Collecting pip\nInstalling collected packages: pip\nSuccessfully installed pip-25.0\n"
NO_IMPORT = (
    'Traceback (most recent call last):\n  File "<string>", line 1, in <module>\n    import demo\n'
    "ModuleNotFoundError: No module named 'helper'\n"
)
TESTS_FAIL = "FAILED tests/test_a.py::test_sum - assert 3 == 4\n=== 1 failed, 2 passed in 0.12s ===\n"
PIP = "pip install demo==1.0"


def docker(steps, passed):
    text = "Sending build context to Docker daemon  2.048kB\n"
    for number, (command, output) in enumerate(steps, 1):
        text += f"Step {number}/{len(steps)} : RUN {command}\n ---> Running in 6394de101849\n{output}"
        if passed or number < len(steps):
            text += "Removing intermediate container 6394de101849\n ---> 7ed730b9818a\n"
    failure = f"The command '/bin/sh -c {command}' returned a non-zero code: 1\n"
    return text + ("Successfully built 7ed730b9818a\n" if passed else failure)


def buildkit(steps, passed):
    text = "#1 [internal] load build definition from Dockerfile\n#1 DONE 0.0s\n\n"
    for number, (command, output) in enumerate(steps, 2):
        text += f"#{number} [{number}/{len(steps) + 1}] RUN {command}\n"
        text += "".join(f"#{number} 1.250 {line}\n" for line in output.splitlines())
        if passed or number <= len(steps):
            text += f"#{number} DONE 2.1s\n\n"
    failure = f'process "/bin/sh -c {command}" did not complete successfully: exit code: 1'
    success = "#9 exporting to image\n#9 naming to docker.io/library/demo done\n#9 DONE 0.1s\n"
    return text + (success if passed else f"#{number} ERROR: {failure}\nERROR: failed to solve: {failure}\n")


def travis(steps, passed):
    text = "Build language: python\n"
    for number, (command, output) in enumerate(steps, 1):
        status = int(not passed and number == len(steps))
        text += f'$ {command}\n{output}\nThe command "{command}" exited with {status}.\n'
    return text + f"\nDone. Your build exited with {status}.\n"


def github(steps, passed):
    text = "Current runner version: '2.321.0'\n"
    for command, output in steps:
        text += f"##[group]Run {command}\n{command}\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n{output}"
    text += "" if passed else "##[error]Process completed with exit code 1.\n"
    text += "Post job cleanup.\nCleaning up orphan processes\n"
    return "".join(f"2025-03-01T10:00:00.1234567Z {line}\n" for line in text.splitlines())


def gitlab(steps, passed):
    text = 'Running with gitlab-runner 17.5.0 (66269445)\nExecuting "step_script" stage of the job script\n'
    text += "".join(f"\x1b[32;1m$ {command}\x1b[0;m\n{output}" for command, output in steps)
    text += "Cleaning up project directory and file based variables\n"
    return text + ("Job succeeded\n" if passed else "ERROR: Job failed: exit code 1\n")


def jenkins(steps, passed):
    text = "[Pipeline] Start of Pipeline\n[Pipeline] node\n"
    for number, (command, output) in enumerate(steps):
        text += f"[Pipeline] stage\n[Pipeline] {{ (Part {number})\n[Pipeline] sh\n+ {command}\n{output}[Pipeline] }}\n"
    if not passed:
        text += '[Pipeline] stage\n[Pipeline] { (Ship)\nStage "Ship" skipped due to earlier failure(s)\n[Pipeline] }\n'
    text += "[Pipeline] End of Pipeline\n"
    return text + ("Finished: SUCCESS\n" if passed else "ERROR: script returned exit code 1\nFinished: FAILURE\n")


def tox(steps, passed):
    text = "".join(f"py313: commands[{n}]> {command}\n{output}" for n, (command, output) in enumerate(steps))
    failure = f"py313: exit 1 (3.10 seconds) /src> {steps[-1][0]} pid=881\n  evaluation failed :( (3.51 seconds)\n"
    return text + ("  py313: OK (3.4 seconds)\n  congratulations :) (3.51 seconds)\n" if passed else failure)


RUNNERS = (docker, buildkit, travis, github, gitlab, jenkins, tox)
GOOD, BAD = ("demo", "success", "tool", None), ("demo", "failure", "tool", "missing_tool")
# The steps, whether the job passed, and its builds.
JOBS = {
    "all passes": ([(PIP, INSTALLS), ("make docs", "")], True, [GOOD]),
    "the install fails": ([("make setup", ""), (PIP, FAILS)], False, [BAD]),
    "another step fails": ([(PIP, INSTALLS), ("make docs", "make: *** [docs] Error 2\n")], False, [GOOD]),
    "a passed step is complete": ([(PIP, BREAKS_OFF), ("make", "")], True, [("demo", "success", "runner", None)]),
    "a failure that is let pass": ([(f"{PIP} || true", FAILS), ("make", "")], True, [BAD]),
    "the tool dies silently": ([(PIP, BREAKS_OFF)], False, [("demo", "failure", "runner", "unclassified")]),
    "no tool": ([(PIP, "/bin/sh: 1: pip: not found\n")], False, [("demo", "failure", "runner", "missing_tool")]),
    "no Python": ([("make vendor", "  - Installing acme/log (1.1.4): Downloading\n")], False, []),
}
CASES = [(runner, name) for runner in RUNNERS for name in JOBS]


def seen(analysis, log):
    builds = analysis.builds.filter(log=log).select("package", "outcome", "outcome_source", "error_class")
    return analysis.jobs.filter(log=log).select("outcome", "failed_step").rows(), builds.rows()


@pytest.fixture(scope="module")
def all_jobs():
    return analysed(*(runner(*JOBS[name][:2]).encode() for runner, name in CASES))


@pytest.mark.parametrize(("runner", "name"), CASES)
def test_a_job_has_its_runners_verdict_and_its_own_builds(all_jobs, runner, name):
    steps, passed, builds = JOBS[name]

    [(outcome, failed_step)], rows = seen(all_jobs, CASES.index((runner, name)))

    assert (outcome, rows) == ("success" if passed else "failure", builds)
    assert failed_step is None if passed else failed_step.endswith(steps[-1][0])


def logged(text):
    return "".join(f"2025-03-01 10:00:00,123 - INFO - {line}\n" for line in text.splitlines())


STOPPED = "Build language: python\n$ pip install demo==1.0\n" + BREAKS_OFF
CONDA = "BUILD START: demo-1.0-py27_0\n+ python setup.py install\nrunning install\nrunning install_scripts\n"
CONDA_TESTS = CONDA + "BUILD END: demo-1.0-py27_0\nTEST START: demo-1.0-py27_0\n"
LOGGING_ERROR = "--- Logging error ---\nTraceback (most recent call last):\nTypeError: no\nArguments: ()\n"
# The job's outcome and failed step, and its builds.
LOGS = {
    "nothing follows": (INSTALLS, ("success", None), [GOOD]),
    "a traceback follows": (INSTALLS + NO_IMPORT, ("failure", None), [GOOD]),
    "failed tests follow": (INSTALLS + TESTS_FAIL, ("failure", None), [GOOD]),
    "a traceback that Python survives": (INSTALLS + LOGGING_ERROR, ("success", None), [GOOD]),
    "one that it does not, after that": (INSTALLS + LOGGING_ERROR + NO_IMPORT, ("failure", None), [GOOD]),
    "a traced script": (logged(f"+ cd /src\n+ {PIP}\n{FAILS}"), ("failure", PIP), [BAD]),
    "a runner runs out of time": (
        STOPPED + "\nNo output has been received in the last 10m0s, this potentially indicates a stalled build\n",
        ("failure", PIP),
        [("demo", "failure", "runner", "timeout")],
    ),
    "a job that is cut off": (STOPPED, (None, None), [("demo", "incomplete", "tool", None)]),
    "setup.py": (
        "running install\nrunning build_ext\nwriting demo.egg-info/PKG-INFO\nunable to execute 'gcc': No such file or "
        "directory\nerror: command 'gcc' failed with exit status 1\n",
        ("failure", None),
        [BAD],
    ),
    "conda-build passes": (
        CONDA_TESTS + "TEST END: demo-1.0-py27_0\n",
        ("success", None),
        [("demo", "success", "packager", None)],
    ),
    "conda-build's import fails": (
        CONDA_TESTS + NO_IMPORT + "TESTS FAILED: demo-1.0-py27_0\n",
        ("failure", None),
        [("demo", "failure", "packager", "import_error")],
    ),
}


@pytest.fixture(scope="module")
def all_logs():
    return analysed(*(text.encode() for text, _, _ in LOGS.values()))


@pytest.mark.parametrize("name", LOGS)
def test_a_job_ends_as_the_last_thing_in_its_log(all_logs, name):
    _, job, builds = LOGS[name]

    assert seen(all_logs, list(LOGS).index(name)) == ([job], builds)


# What the farm says, and the class and phase that follow.
TOLD = {
    "only pip's upgrade shows": (UPGRADES_PIP, "failure", "unclassified", None),
    "the import fails": (UPGRADES_PIP + INSTALLS + NO_IMPORT, "failure", "import_error", "test"),
    "the tests fail": (INSTALLS + TESTS_FAIL, "failure", "test_failure", "test"),
    "the install fails": (UPGRADES_PIP + FAILS, "failure", "missing_tool", "metadata"),
    "it timed out": (UPGRADES_PIP + BREAKS_OFF, "timeout", "timeout", "download"),
    "a command failed on the way": (FAILS + INSTALLS, "success", None, None),
    "no tool ran": ("Error: no such directory: /recipes/demo\n", "failure", "recipe_error", None),
    "nothing was printed": ("", "failure", "unclassified", None),
}


def test_a_log_that_the_farm_speaks_of_is_one_build():
    said = [word for _, word, _, _ in TOLD.values()]
    verdicts = [(n, word.replace("timeout", "failure"), word == "timeout", "demo") for n, word in enumerate(said)]
    lines = scan(*(text.encode() for text, *_ in TOLD.values()))

    builds = analyse(lines, load_rules(None), pl.DataFrame(verdicts, VERDICTS, orient="row")).builds

    assert builds.select("package", "outcome_source").unique().rows() == [("demo", "farm")]
    assert builds.select("outcome", "error_class", "failed_phase").rows() == [
        (verdict[1], *case[2:]) for verdict, case in zip(verdicts, TOLD.values(), strict=True)
    ]


def test_no_credential_is_in_any_text_of_the_analysis():
    secret, url = "hunter2hunter2", "https://bot:hunter2hunter2@index.example/simple"
    output = f"Looking in indexes: {url}\nWARNING: {'long ' * 95}{url}\n" + FAILS.replace("swig: not found", url)

    analysis = analysed(docker([(f"pip install -i {url} demo", output)], passed=False).encode())

    texts = [str(frame.rows()) for frame in analysis]
    assert [secret[:6] in text for text in texts] == [False] * 4
    assert analysis.jobs["failed_step"].item() == "RUN pip install -i https://bot:****@index.example/simple demo"


def test_long_evidence_keeps_its_end_and_shows_the_cut():
    line = f"/bin/sh: {'/deep' * 150}: swig: command not found"

    evidence = analysed(FAILS.replace("/bin/sh: 1: swig: not found", line).encode()).builds["evidence"].item()

    assert (len(evidence), " [...] " in evidence) == (500, True)
    assert evidence.startswith("/bin/sh: /deep") and evidence.endswith("swig: command not found")


def test_a_jobs_rows_do_not_depend_on_its_batch(all_jobs):
    for number in range(0, len(CASES), 9):
        runner, name = CASES[number]
        for together, alone in zip(all_jobs, analysed(runner(*JOBS[name][:2]).encode()), strict=True):
            assert together.filter(log=number).drop("log").rows() == alone.drop("log").rows()
