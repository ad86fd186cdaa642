"""Checks that the library's includes point one way: to the same part, or to one on a lower level.

A header that opens the ABI namespace must also reach core/abi.hpp, or it would open one with the name of the macro.
"""

import re
import sys
from functools import cache
from pathlib import Path

LIBRARY = Path(__file__).resolve().parents[1] / "include" / "tensorops"
# The parts of each folder that has any, from the bottom up. Those on one level may not include each other. A header
# counts with the folder of its name, and the other headers at the top, such as npy.hpp, are above all the folders.
LEVELS = {
    "": [
        ["core"],
        ["lanes", "program"],
        ["execute"],
        ["op"],
        ["gradient", "host", "gpu"],
        ["bench", "npy", "safetensors"],
    ],
    "host": [
        ["host"],
        ["tuning"],
        ["threads", "index_check"],
        ["sweep"],
        ["matmul"],
        ["attention", "window"],
        ["ops"],
        ["group"],
        ["executor"],
        ["pool"],
        ["prepack"],
    ],
    "gpu": [["runtime"], ["math"], ["gpu", "kernels"], ["ops"], ["executor", "scope"], ["transfer", "blas"]],
}


def is_below(other: str, own: str, levels: list[list[str]]) -> bool:
    level_of = {part: level for level, parts in enumerate(levels) for part in parts}
    return own in level_of and level_of.get(other, len(levels)) < level_of[own]


def may_include(header: str, included: str) -> bool:
    if "/" not in header:
        return True
    own, other = re.split(r"[/.]", header), re.split(r"[/.]", included)
    if own[0] != other[0]:
        return is_below(other[0], own[0], LEVELS[""])
    return own[0] not in LEVELS or own[1] == other[1] or is_below(other[1], own[1], LEVELS[own[0]])


def includes_of(header: str) -> list[tuple[str, str]]:
    """Each as a quoted path, or as one of the library's."""
    return re.findall(r'^\s*#\s*include\s*(?:(".*")|<tensorops/(.*)>)', (LIBRARY / header).read_text(), re.M)


@cache
def names_abi(header: str) -> bool:
    return header == "core/abi.hpp" or any(names_abi(included) for _, included in includes_of(header) if included)


def main() -> int:
    includes = failures = 0
    for path in sorted(LIBRARY.rglob("*.hpp")):
        header = path.relative_to(LIBRARY).as_posix()
        for quoted, included in includes_of(header):
            includes += 1
            if quoted or not may_include(header, included):
                failures += 1
                print(f"{header} may not include {quoted or included}")
        if "TENSOROPS_ABI" in path.read_text() and not names_abi(header):
            failures += 1
            print(f"{header} must include core/config.hpp")
    print(f"{failures} faults in {includes} includes")
    return 1 if failures or includes == 0 else 0


if __name__ == "__main__":
    sys.exit(main())
