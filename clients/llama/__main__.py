"""Runs some cases of llama.cpp's test-backend-ops."""

import argparse
import re
import sys

from benchmarks.harness import row
from clients.llama.backend_tests import backend_test_rows
from clients.llama.checked import CheckedRuns
from clients.llama.installation import install_package


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m clients.llama", description=__doc__)
    parser.add_argument("regex", help="sought in names such as ADD(type=f16,ne=[1,1,8,1],...)")
    try:
        pattern = re.compile(parser.parse_args().regex)
    except re.error as error:
        parser.error(f"bad regular expression: {error}")
    install_package()
    runs = CheckedRuns()
    results = [*backend_test_rows(runs, pattern), runs.findings_row()]
    print(*map(row, results), sep="\n")
    return int(any(result.verdict == "MISSED" for result in results))


sys.exit(main())
