"""Checks that the library's includes point one way: to the same directory, or to one on a lower level."""

import re
import sys
from pathlib import Path

LIBRARY = Path(__file__).resolve().parents[1] / "include" / "tensorops"
# Directories on one level may not include each other. The headers at the top, such as npy.hpp, are above them all.
LEVELS = [["core"], ["lanes", "program"], ["execute"], ["op"], ["host", "gpu"], ["bench", "npy"]]
LEVEL_OF = {directory: level for level, directories in enumerate(LEVELS) for directory in directories}


def part_of(header: str) -> str:
    """The directory that a header is in. A top header such as gpu.hpp counts with the directory of its name."""
    return re.split(r"[/.]", header)[0]


def may_include(header: str, included: str) -> bool:
    own, other = part_of(header), part_of(included)
    if own == other or "/" not in header:
        return True
    return own in LEVEL_OF and LEVEL_OF.get(other, len(LEVELS)) < LEVEL_OF[own]


def main() -> int:
    includes = failures = 0
    for path in sorted(LIBRARY.rglob("*.hpp")):
        header = path.relative_to(LIBRARY).as_posix()
        for quoted, included in re.findall(r'^\s*#\s*include\s*(?:(".*")|<tensorops/(.*)>)', path.read_text(), re.M):
            includes += 1
            if quoted or not may_include(header, included):
                failures += 1
                print(f"{header} may not include {quoted or included}")
    print(f"{includes - failures} of {includes} includes point down")
    return 1 if failures or includes == 0 else 0


if __name__ == "__main__":
    sys.exit(main())
