"""Holds the kernels of counted_code.cpp to their limits: instructions for each stored element in an NVIDIA binary
(.cubin), and no branch for each element in AMD assembly (.s).

A limit is half of the instructions that an H100 has time for while it moves the element at 90% of its bandwidth.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

from check_generated_code import AMD, NVIDIA, kernels_in


@dataclass
class Headline:
    mark: str  # in its kernels' mangled names
    limit: int
    element_bytes: int = 2


HEADLINES = {
    "softmax": Headline("3expE", 22),
    "SwiGLU": Headline("7sigmoidE", 33),
    "int8 with a scale per row": Headline("5roundE", 17, element_bytes=1),
    "rotary, halves": Headline("3fmaE", 22),
    "rotary, interleaved": Headline("rotary_neighbours", 22),
    "RMS norm": Headline("5rsqrtE", 22),
    "planted": Headline("3tanE", 22),
}


@dataclass(frozen=True, order=True)
class Route:
    """A way through a kernel. The greatest stores most in wide accesses, calls least, and is then the longest."""

    stored_bytes: int = 0
    avoided_calls: int = 0
    instructions: int = 0

    def after(self, instruction: str) -> "Route":
        is_wide = re.search(NVIDIA.wide_store, instruction) is not None
        return Route(
            self.stored_bytes + 16 * is_wide, self.avoided_calls - ("CALL" in instruction), self.instructions + 1
        )


def longest_route(code: str) -> Route:
    """Branches that go back are not taken, so a loop counts once."""
    from_label: dict[str, Route | None] = {}
    onward: Route | None = None
    for line in reversed(code.splitlines()):
        if label := re.match(r"(\.L_\w+):", line):
            from_label[label[1]] = onward
        elif found := re.match(r"\s+/\*\w+\*/\s+(.*);", line):
            text = found[1]
            target = re.search(r"\bBRA\b.*?(!?U?P\d, )?`\((\.L_\w+)\)", text)
            goes_on = text.startswith("@") or (target[1] if target else not re.search(r"\b(EXIT|RET)\b", text))
            choices = [onward if goes_on else None, from_label.get(target[2]) if target else None]
            routes = [route for route in choices if route] + [Route()] * ("EXIT" in text)
            onward = max(routes).after(text) if routes else None
    return onward or Route()


def instructions_per_element(code: str, element_bytes: int) -> float:
    route = longest_route(code)
    return route.instructions * element_bytes / route.stored_bytes


def branches_per_element(code: str, element_bytes: int) -> float:
    """Counts those that threads of a wave may take differently, and that guard floating-point work."""
    blocks = re.split(r"s_\w+_saveexec|v_cmpx", code)[1:]
    guarded = sum(
        re.search(r"\bv_\w+_f32|0x7fff\b", re.split(r"exec(?:_lo)?, exec", block)[0]) is not None for block in blocks
    )
    return guarded * element_bytes / (16 * len(re.findall(AMD.wide_store, code)))


def main(path: Path) -> int:
    on_nvidia = path.suffix == ".cubin"
    wide = (NVIDIA if on_nvidia else AMD).wide_store
    code_of = kernels_in(path)
    passed = True
    for title, headline in HEADLINES.items():
        variants = [code for name, code in code_of.items() if headline.mark in name and re.search(wide, code)]
        # The limits on instructions are for aligned rows. No variant may branch.
        measure, choose, limit = (
            (instructions_per_element, min, headline.limit) if on_nvidia else (branches_per_element, max, 0.75)
        )
        count = choose(measure(code, headline.element_bytes) for code in variants)
        right = (count <= limit) != (title == "planted")
        print(
            f"{'ok' if right else 'FAILED':6} {title}: {count:.1f} {measure.__name__.replace('_', ' ')}, limit {limit}"
        )
        passed &= right
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
