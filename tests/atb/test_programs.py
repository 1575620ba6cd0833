"""The life cycle, graphs, helpers and checker reports, as a C++ program meets them."""

import json
import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.aclshim_only

PROGRAMS = Path(__file__).parent / "programs"
SCENARIOS = [
    name
    for path in sorted(PROGRAMS.glob("*.inc"))
    for name in re.findall(r"^SCENARIO\((\w+)\)", path.read_text(), re.MULTILINE)
]

MISTAKES = {
    "undersized_output": ("out-of-bounds", "error", "Layer, node 1 (ElewiseOperation)"),
    "undersized_output_in_a_pool": ("out-of-bounds", "warning", "described as [2], but [4]"),
    "workspace_stated_too_small": ("workspace-too-small", "warning", "Layer::Execute"),
    "workspace_allocated_too_small": ("workspace-too-small", "error", "Layer::Execute"),
    "race_between_nodes": ("cross-stream-race", "error", "Relay, node 1 (ElewiseOperation)"),
    "freed_tensor": ("use-after-free", "error", "Layer, node 0 (ElewiseOperation)"),
    "slot_past_the_end": ("index-out-of-range", "warning", "slots[0] reaches slot 8"),
    "node_destroyed_twice": ("double-destroy", "error", "ElewiseOperation"),
    "destroyed_context": ("use-after-free", "error", "atb::Context"),
    "builder_destroyed_twice": ("double-destroy", "error", "atb::GraphOpBuilder"),
    "destroyed_builder": ("use-after-free", "error", "atb::GraphOpBuilder"),
    "ranks_disagree": ("collective-mismatch", "error", "AllReduce of 3 float32, sum"),
    "leaked_operation": ("leak", "warning", "2 ElewiseOperation handles"),
    "leaked_graph": ("leak", "warning", "1 Layer handle"),
    "leaked_context": ("leak", "warning", "1 atb::Context handle"),
    "leaked_builder": ("leak", "warning", "1 atb::GraphOpBuilder handle"),
}


@pytest.fixture
def findings_of(toolkit, build_atb, tmp_path):
    def run(scenario, abi=1):
        program = build_atb(PROGRAMS / "scenarios.cpp", "-Wno-missing-field-initializers", abi=abi)
        report = tmp_path / "findings"
        report.touch()
        settings = {"ACLSHIM_REPORT": str(report), "ATB_SHARE_MEMORY_NAME_SUFFIX": str(tmp_path)}
        toolkit.run(program, scenario, env={**settings, "ACLSHIM_DEVICES": "4"})
        lines = map(json.loads, report.read_text().splitlines())
        # The scenarios check each refusal themselves.
        return [finding for finding in lines if finding.get("kind") not in (None, "refused")]

    return run


@pytest.mark.parametrize("abi", [0, 1])
@pytest.mark.parametrize("scenario", [name for name in SCENARIOS if "mistake" not in name])
def test_scenario(findings_of, scenario, abi):
    assert findings_of(scenario, abi) == []


@pytest.mark.parametrize("scenario", [name for name in SCENARIOS if "mistake" in name])
def test_mistake_is_reported(findings_of, scenario):
    kind, severity, words = MISTAKES[scenario.removeprefix("mistake_")]
    first, *others = findings_of(scenario)
    assert "leak" not in [other["kind"] for other in others]
    assert (first["kind"], first["severity"]) == (kind, severity)
    assert words in json.dumps(first)
    assert "tests/atb/programs/" in json.dumps(first)
