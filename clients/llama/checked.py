"""Running llama.cpp's programs under `aclshim run`, and keeping what the checker finds."""

import json
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks.harness import Result
from clients import workshop
from clients.llama.installation import ACLSHIM_RUN, search_path

# Graph capture is built in, and is on unless this turns it off.
GRAPHS_VARIABLE = "GGML_CANN_ACL_GRAPH"


class CheckedRuns:
    def __init__(self) -> None:
        self._findings: set[str] = set()

    def capture(
        self,
        program: workshop.Command,
        variables: Mapping[str, str],
        options: Sequence[str | Path] = (),
    ) -> subprocess.CompletedProcess[str]:
        environment = {**os.environ, **search_path(), GRAPHS_VARIABLE: "off", **variables}
        with tempfile.NamedTemporaryFile("r") as findings:
            recording = ["--json", findings.name, "--error-exitcode", "0"]
            process = subprocess.run(
                [*ACLSHIM_RUN, *recording, *options, *program],
                env=environment,
                cwd=workshop.REPOSITORY,
                capture_output=True,
                text=True,
                errors="replace",
            )
            for found in map(json.loads, findings):
                self._findings.add(f"{found['kind']} in {found['call']}")
        return process

    def findings_row(self) -> Result:
        name = "checker: findings that are not suppressed"
        detail = ", ".join(sorted(self._findings))
        return Result(name, len(self._findings), "", at_most=0, detail=detail)
