"""Runs programs with a report file, and reads it without the package's help."""

import json
from pathlib import Path

PROGRAMS = Path(__file__).with_name("programs")


def read_findings(path):
    """The last line of each finding, which has its final count."""
    lines = path.read_text().splitlines() if path.exists() else []
    records = [json.loads(line) for line in lines]
    return list({(r["pid"], r["id"]): r for r in records if "kind" in r}.values())


def run_reporting(toolkit, directory, *command, env=None, **options):
    report = directory / "report.jsonl"
    report.unlink(missing_ok=True)
    variables = {"ACLSHIM_REPORT": str(report), **(env or {})}
    result = toolkit.run(*command, env=variables, check=False, **options)
    return result, read_findings(report)


def line_of(source, text):
    """The number of the only line that holds `text`."""
    (number,) = (i for i, line in enumerate(source.splitlines(), start=1) if text in line)
    return number
