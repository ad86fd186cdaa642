"""Checks the machine code of generated_code.cpp or every_op.cpp, as AMD assembly (.s) or an NVIDIA binary (.cubin)."""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# For each headline, the text that marks its kernels' mangled names.
HEADLINES = {
    "scaled sum": "pointwise_body",
    "softmax": "reduce_max",
    "layer norm": "rsqrt",
    "embedding bag": "bag_body",
    "matmul": "product_t",  # tiles and teams
    "block scope": "block_softmax",
    "wave scope and fragment": "wave_softmax",
}

# The interpreter names every op that has code of its own, or its tests would fail.
OP_LISTS = [Path(__file__).parents[1] / "property" / name for name in ("scalar_ops.hpp", "stage_interpreter.hpp")]
# Ops that are aliases, and the types that they stand for.
TYPE_OF = {
    "argmax": "arg_extreme",
    "argmin": "arg_extreme",
    "conv": "convolutionILb0",
    "conv_transpose": "convolutionILb1",
}
TYPE_OF |= {"max_pool": "6pooledE0", "average_pool": "6pooledE1"}


@dataclass
class Dialect:
    """Patterns for one vendor's assembly."""

    start: str
    wide_load: str
    wide_store: str
    store: str
    scratch: str


AMD = Dialect(
    start=r"^(_Z\w+):",
    wide_load=r"(global|flat)_load_(dwordx4|b128)",
    wide_store=r"(global|flat)_store_(dwordx4|b128)",
    store=r"(global|flat)_store_",
    scratch=r"\.amdhsa_private_segment_fixed_size [1-9]",
)
NVIDIA = Dialect(
    start=r"^\.text\.(_Z\w+):",
    wide_load=r"\bLDG?\.E[.\w]*\.128",
    wide_store=r"\bSTG?\.E[.\w]*\.128",
    store=r"\bSTG?\.E",
    scratch=r"\b(LDL|STL)\b",
)


def faults_in(kernels: list[str], dialect: Dialect) -> list[str]:
    """What is wrong with the variants of one headline. Those for unaligned data cannot move 16 bytes at once."""
    if not kernels:
        return ["no kernel"]

    def count(*patterns: str) -> int:
        return sum(all(re.search(pattern, code) for pattern in patterns) for code in kernels)

    holds = {
        "scratch memory": count(dialect.scratch) == 0,
        "no stores": count(dialect.store) == len(kernels),
        "narrow loads or stores": 2 * count(dialect.wide_load, dialect.wide_store) >= len(kernels),
    }
    return [fault for fault, absent in holds.items() if not absent]


def check_headlines(code_of: dict[str, str], dialect: Dialect) -> bool:
    expected: dict[str, list[str]] = {
        "attention_step": ["narrow loads or stores"],  # the layouts of 2-D fragments have no runs that long
        "planted_scratch": ["scratch memory", "narrow loads or stores"],
        "planted_nothing": ["no stores", "narrow loads or stores"],
    }
    passed = True
    for title, mark in (HEADLINES | {name: name for name in expected}).items():
        kernels = [code for name, code in code_of.items() if mark in name]
        faults = faults_in(kernels, dialect)
        right = faults == expected.get(title, [])
        print(f"{'ok' if right else 'FAILED':6} {title}: {len(kernels)} kernel(s)", *faults, sep="; ")
        passed &= right
    # The library's sine is a polynomial.
    sines = [re.search(r"MUFU\.SIN|v_sin_f32", code) for name, code in code_of.items() if "quick_sine" in name]
    has_intrinsic = bool(sines) and all(sines)
    print(f"{'ok' if has_intrinsic else 'FAILED':6} an op's intrinsic: {len(sines)} kernel(s)")
    return passed and has_intrinsic


def check_every_op(code_of: dict[str, str], dialect: Dialect) -> bool:
    """A kernel's mangled name holds the types of its stage's ops, but for conversions, which are the executor's."""
    ops = {op for path in OP_LISTS for op in re.findall(r"\bop::(\w+)", path.read_text())} - {"convert"}
    missing = []
    for op in sorted(ops):
        mark = TYPE_OF.get(op, f"{len(op)}{op}E")
        faults = faults_in([code for name, code in code_of.items() if mark in name], dialect)
        missing += [f"{op}: {fault}" for fault in faults if fault in ("no kernel", "no stores")]
    print(*missing, f"{len(ops) - len(missing)} of {len(ops)} ops are in kernels that all have stores", sep="\n")
    return bool(ops) and not missing


def kernels_in(path: Path) -> dict[str, str]:
    """Each kernel's code, by its mangled name."""
    if path.suffix == ".cubin":
        dialect, text = NVIDIA, subprocess.check_output(["nvdisasm", "--print-code", "--no-dataflow", path], text=True)
    else:
        dialect, text = AMD, path.read_text()
    _, *parts = re.split(dialect.start, text, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def main(path: Path) -> int:
    check = check_every_op if path.name.startswith("every_op") else check_headlines
    return 0 if check(kernels_in(path), NVIDIA if path.suffix == ".cubin" else AMD) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
