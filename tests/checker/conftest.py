import pytest

from checker.reports import PROGRAMS


@pytest.fixture(scope="session")
def faulty(toolkit):
    return toolkit.compile(PROGRAMS / "faulty.c")
