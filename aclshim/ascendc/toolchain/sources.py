"""A source with the user's headers that it includes, and rewritten copies of them.

Only a file that needs rewriting, or includes one that does, is copied. Each copy begins with a
#line, so diagnostics, reports and debuggers name the original.
"""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from aclshim.ascendc.toolchain import lexing, rewriting
from aclshim.ascendc.toolchain.rewriting import Edit

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*("[^"\n]+"|<[^>\n]+>)', re.MULTILINE)
# Searches that may begin in the file's own directory, and that only the preprocessor can follow.
_LOOKS_NEARBY = re.compile(
    r'__has_include\s*\((?!\s*<)|^[ \t]*#[ \t]*include\b(?![ \t]*["<])', re.MULTILINE
)
_MAY_NEED_EDITS = re.compile(
    r'<<[ \t]*<|__mix__|__cube__|__kfc_|aicore[ \t]*\]|"trap"|__ubuf__[\w: \t]+\['
    r"|__bf16|__BLOCK_LOCAL__|_M(?:AX|IN) *="
)


@dataclass(eq=False)
class Source:
    path: Path
    text: str
    edits: list[Edit]
    includes: list[tuple[re.Match[str], "Source"]] = field(default_factory=list)

    def closure(self) -> list["Source"]:
        """Itself, and everything that it includes at any depth."""
        found = [self]
        for source in found:
            found += {header for _, header in source.includes}.difference(found)
        return found

    def mentions(self, pattern: str) -> bool:
        return any(re.search(pattern, source.text) for source in self.closure())

    @property
    def needs_copy(self) -> bool:
        return any(source.edits for source in self.closure())


class SourceTree:
    def __init__(self, include_path: Sequence[Path], scratch: Path) -> None:
        self._include_path = include_path
        self._scratch = scratch
        self._sources: dict[Path, Source] = {}
        self._copies: dict[Source, Path] = {}
        self.originals: dict[Path, Path] = {}

    def load(self, path: Path) -> Source:
        if known := self._sources.get(path.resolve()):
            return known
        text = lexing.read_source(path)
        source = self._sources[path.resolve()] = Source(path, text, list(self._edits(text)))
        for found in INCLUDE.finditer(text):
            nearby = [path.parent] if found[1].startswith('"') else []
            name = lexing.as_path(found[1][1:-1])
            candidates = (directory / name for directory in (*nearby, *self._include_path))
            if header := next(filter(Path.is_file, candidates), None):
                source.includes.append((found, self.load(header)))
        return source

    @staticmethod
    def _edits(text: str) -> Iterator[Edit]:
        if _MAY_NEED_EDITS.search(text):
            code = lexing.code_only(text)
            yield from rewriting.launch_edits(code)
            yield from rewriting.kernel_type_edits(code)
            yield from rewriting.workspace_edits(code)
            yield from rewriting.attribute_edits(code)
            yield from rewriting.bfloat_edits(code)
            yield from rewriting.block_local_edits(code)
            yield from rewriting.own_limit_edits(code)
            yield from rewriting.ub_array_edits(code)
            yield from rewriting.trap_edits(text, code)

    def give_types(self, source: Source, types: Mapping[str, str]) -> None:
        for part in source.closure():
            part.edits += rewriting.inferred_type_edits(lexing.code_only(part.text), types)
        self._copies.clear()

    def translation_unit(self, source: Source, before: str, after: str) -> Path:
        """A C++ file of the same stem, so that the compiler names its output as usual."""
        copy = self._new_path(source, source.path.with_suffix(".cpp").name)
        copy.write_bytes((before + self._rewritten(source) + after).encode(lexing.ENCODING))
        return copy

    def _new_path(self, source: Source, name: str) -> Path:
        home = source.path.parent.resolve()
        mirrored = [home, *home.parents] if _LOOKS_NEARBY.search(source.text) else []
        levels = [".aclshim"] * len(mirrored)
        copy = self._scratch.joinpath(str(len(self.originals)), *levels, name)
        copy.parent.mkdir(parents=True)
        copy.touch()
        self.originals[copy] = source.path
        # Links give the copy the neighbours of its original, and those of "../" too.
        for mirror, directory in zip(copy.parents, mirrored, strict=False):
            self.originals[mirror] = directory
            with contextlib.suppress(PermissionError):
                for entry in directory.iterdir():
                    with contextlib.suppress(FileExistsError):
                        (mirror / entry.name).symlink_to(entry)
        return copy

    def _header(self, source: Source) -> Path:
        # An #include has no escapes, so a path that it cannot spell needs a copy too.
        if not source.needs_copy and not re.search(r'["\r\n]', str(source.path.absolute())):
            return source.path.absolute()
        if source not in self._copies:
            copy = self._copies[source] = self._new_path(source, source.path.name)
            copy.write_bytes(self._rewritten(source).encode(lexing.ENCODING))
        return self._copies[source]

    def _rewritten(self, source: Source) -> str:
        edits = list(source.edits)
        for found, header in source.includes:
            edits.append(Edit(*found.span(1), f'"{lexing.as_source(self._header(header))}"'))
        origin = lexing.quoted(lexing.as_source(source.path))
        return f"#line 1 {origin}\n{rewriting.apply_edits(source.text, edits)}\n\n"
