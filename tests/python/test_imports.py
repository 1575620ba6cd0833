"""Imports run one way between the package's modules, wherever in a file they stand."""

import ast
import graphlib
from pathlib import Path

import aclshim

PACKAGE = Path(aclshim.__file__).parent
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
    if path.relative_to(PACKAGE).parts[0] != "toolkit"
}


def names_imported(module, node):
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert node.level == 0, f"{module} has a relative import"
        for alias in node.names:
            inner = f"{node.module}.{alias.name}"
            yield inner if inner in MODULES else node.module
    elif isinstance(node, ast.Constant):
        yield f"{module}.{node.value}"  # A package that imports its modules by name, on first use.
    is_for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    for child in node.orelse if is_for_types else ast.iter_child_nodes(node):
        yield from names_imported(module, child)


def test_there_is_no_circle():
    graph = {
        module: set(names_imported(module, ast.parse(path.read_bytes()))) & set(MODULES)
        for module, path in MODULES.items()
    }
    assert {"aclshim._tensor", "aclshim.pypto"} <= graph["aclshim"]
    graphlib.TopologicalSorter(graph).prepare()  # Its error names the modules of a circle.
