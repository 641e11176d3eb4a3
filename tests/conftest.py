import os

import pytest
from in_process import a_single_worker_needs_no_process  # noqa: F401
from no_aws import s3_is_a_closed_local_port  # noqa: F401


@pytest.fixture(autouse=True)
def no_lake_from_the_environment(monkeypatch):
    monkeypatch.delenv("PIPLAKE_LAKE", raising=False)


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "lake"


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"CI may not skip a test: {report.longrepr[-1]}"
    return report
