"""llama.cpp's CANN backend: the copy in llama-cpp-python's source distribution."""

from collections.abc import Iterator

from benchmarks.harness import Result
from clients.llama.backend_tests import backend_test_rows
from clients.llama.checked import CheckedRuns
from clients.llama.installation import install_package
from clients.llama.model_runs import model_rows


def measure(short: bool) -> Iterator[Result]:
    """The build alone is too long for a short run."""
    if short:
        return
    install_package()
    runs = CheckedRuns()
    yield from model_rows(runs)
    yield from backend_test_rows(runs)
    yield runs.findings_row()
