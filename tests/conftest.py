"""Fixtures for what lies outside the project. Without it a test skips and says why; with CI=true a skip fails."""

import os
from pathlib import Path

import pytest

from tests.installations import activated

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"A skip fails with CI=true. {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def shared():
    """Public cases, field files and the yardstick. They are only read."""
    if not SHARED.is_dir():
        pytest.skip("the folder ../shared is missing")
    return SHARED


def _enter(monkeypatch, package):
    for name, value in activated(package).items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def telemac(monkeypatch):
    """Puts real TELEMAC into the test's environment."""
    _enter(monkeypatch, "telemac")


@pytest.fixture
def openfoam(monkeypatch):
    """Puts real OpenFOAM into the test's environment."""
    _enter(monkeypatch, "openfoam")
