"""Where the build leaves its products."""

from pathlib import Path

TOOLKIT = Path(__file__).resolve().parent / "toolkit"
GENERATED = TOOLKIT.with_name("_generated")
LIBRARY = TOOLKIT / "lib64" / "libaclshim.so"
