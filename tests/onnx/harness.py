"""Takes ONNX models through the importer, the compiler and the host executor, many to a compilation."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

Array = NDArray[Any]

ROOT = Path(__file__).resolve().parents[2]
TOOL = os.environ.get("TENSOROPS_ONNX", str(ROOT / "build/onnx/tensorops-onnx"))
COMPILE = [
    *shlex.split(os.environ.get("CXX", "g++")),
    "-std=c++20",
    f"-I{os.environ.get('TENSOROPS_INCLUDE', ROOT / 'include')}",
    *shlex.split(os.environ.get("CXXFLAGS", "-O0 -Wall -Wextra -Werror")),
]
JOBS = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", os.cpu_count() or 1))
BFLOAT16 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)

# A compilation takes cases until they have this many lines of traced code, each case counting as a few more.
LINES_PER_BATCH = 400
LINES_PER_CASE = 10


@dataclass
class Sample:
    inputs: dict[str, Array]
    outputs: list[Array]


@dataclass
class Case:
    """A model, with inputs and the outputs that they must give."""

    name: str
    model: Path
    samples: list[Sample]
    folder: Path
    options: list[str] = field(default_factory=list)
    constants: list[str] = field(default_factory=list)
    is_plain: bool = False  # it runs model.hpp, in place of packed.hpp
    rtol: float = 1e-3
    atol: float = 1e-7
    verdict: str = ""  # passed, refused, unbuilt, crashed or wrong
    detail: str = ""
    command: list[str] = field(default_factory=list)


def run(*command: str | Path, timeout: float | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False, timeout=timeout)


def is_narrow_float(dtype: np.dtype[Any]) -> bool:
    return dtype.name.startswith(("bfloat", "float8"))


def widened(x: Array) -> Array:
    return x.astype(x.dtype.name.replace("4", "8")) if x.dtype.name in ("int4", "uint4") else x


def save(path: Path, x: Array) -> Path:
    """NumPy has no narrow floats of its own, so they are opaque bytes. A 4-bit integer takes a byte."""
    x = widened(x)
    np.save(path, x.view(f"V{x.itemsize}") if is_narrow_float(x.dtype) else x)
    return path


def load(path: Path, dtype: np.dtype[Any]) -> Array:
    x: Array = np.load(path)
    return x.view(dtype) if x.dtype.kind == "V" and is_narrow_float(dtype) else x


def difference(got: Array, wanted: Array, rtol: float, atol: float) -> str:
    """How two arrays differ, or nothing if they match."""
    if got.dtype != wanted.dtype or got.shape != wanted.shape:
        return f"got {got.dtype}{list(got.shape)}, wanted {wanted.dtype}{list(wanted.shape)}"
    if wanted.dtype.kind in "biu":
        close = got == wanted
    else:
        # ONNX's own runner allows two units in the last place of a bfloat16.
        rtol = max(rtol, 2**-6) if wanted.dtype == BFLOAT16 else rtol
        close = np.isclose(got.astype(np.float64), wanted.astype(np.float64), rtol, atol, equal_nan=True)
    if np.all(close):
        return ""
    first = int(np.argmin(close))
    return f"{np.sum(~close)} of {got.size} differ; element {first} is {got.flat[first]}, not {wanted.flat[first]}"


def import_case(case: Case, number: int) -> None:
    """Runs the importer. Where it needs inputs at compile time, they are fixed as a user would fix them."""
    case.folder.mkdir(parents=True, exist_ok=True)
    inputs = case.samples[0].inputs
    while True:
        options = [*case.options, "--output", str(case.folder), "--main", "--namespace", f"case_{number}"]
        for i, name in enumerate(case.constants):
            options += ["--constant", f"{name}={save(case.folder / f'constant_{i}.npy', inputs[name])}"]
        done = run(TOOL, case.model, *options)
        asked = [name for name in inputs if name not in case.constants and f"--constant '{name}'=" in done.stderr]
        if not asked:
            break
        case.constants += asked
    if done.returncode != 0:
        case.verdict = "refused" if done.returncode in (1, 2) else "crashed"
        case.detail = done.stderr.strip()
    elif case.is_plain:
        main = case.folder / "main.cpp"
        main.write_text(main.read_text().replace("packed.hpp", "model.hpp").replace("::packed::", "::"))


def run_program(case: Case, inputs: dict[str, Array]) -> subprocess.CompletedProcess[str]:
    given = [x for name, x in inputs.items() if name not in case.constants]
    files = [save(case.folder / f"input_{i}.npy", x) for i, x in enumerate(given)]
    return run(*case.command, case.folder / "weights", case.folder / "out", *files)


def judge(case: Case) -> tuple[str, str]:
    for sample in case.samples:
        done = run_program(case, sample.inputs)
        if done.returncode != 0:
            return "refused" if done.returncode == 1 else "crashed", done.stderr.strip()
        for i, wanted in enumerate(sample.outputs):
            got = load(case.folder / f"out/output_{i}.npy", wanted.dtype)
            if found := difference(got, widened(wanted), case.rtol, case.atol):
                return "wrong", f"output {i}: {found}"
    return "passed", ""


def build_and_judge(batch: Sequence[Case], header: Path) -> None:
    """Builds the cases' own main.cpp files as one program. One that does not compile is found by halving."""
    program = batch[0].folder / f"batch_of_{len(batch)}"
    source = program.with_suffix(".cpp")
    lines = [f'#define main main_{i}\n#include "{case.folder}/main.cpp"\n#undef main' for i, case in enumerate(batch)]
    mains = ", ".join(f"main_{i}" for i in range(len(batch)))
    lines.append(f"int (*const mains[])(int, char**) = {{{mains}}};")
    lines.append("int main(int argc, char** argv) { return mains[std::stoi(argv[1])](argc - 1, argv + 1); }\n")
    source.write_text("\n".join(lines))
    done = run(*COMPILE, "-include", header, source, "-o", program)
    if done.returncode == 0:
        for i, case in enumerate(batch):
            case.command = [str(program), str(i)]
            case.verdict, case.detail = judge(case)
    elif len(batch) == 1:
        batch[0].verdict = "unbuilt"
        batch[0].detail = "\n".join(line[:400] for line in re.findall(r".*error.*", done.stderr)[:2])
    else:
        build_and_judge(batch[: len(batch) // 2], header)
        build_and_judge(batch[len(batch) // 2 :], header)


def batches(cases: Sequence[Case]) -> Iterator[list[Case]]:
    sizes = [LINES_PER_CASE + (case.folder / "packed.hpp").read_text().count("  const auto ") for case in cases]
    limit = min(LINES_PER_BATCH, sum(sizes) / JOBS)
    first = 0
    for last in range(1, len(cases) + 1):
        if sum(sizes[first:last]) >= limit or last == len(cases):
            yield list(cases[first:last])
            first = last


def precompiled_header(work: Path) -> Path:
    header = work / "precompiled.hpp"
    header.write_text("#include <tensorops/npy.hpp>\n#include <tensorops/call_sequence.hpp>\n")
    subprocess.run([*COMPILE, "-x", "c++-header", header, "-o", f"{header}.gch"], check=True)
    return header


def check(cases: Sequence[Case], work: Path) -> Iterator[Case]:
    """Gives each case its verdict, and yields it as soon as it has one."""
    with ThreadPoolExecutor(JOBS) as pool:
        list(pool.map(import_case, cases, range(len(cases))))
        yield from (case for case in cases if case.verdict)
        header = precompiled_header(work)
        groups = list(batches([case for case in cases if not case.verdict]))
        for group, _ in zip(groups, pool.map(build_and_judge, groups, [header] * len(groups)), strict=True):
            yield from group
