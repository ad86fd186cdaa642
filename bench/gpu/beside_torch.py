"""Runs the GPU benchmark, and adds torch.compile's time for the same work to each row of its table.

python bench/gpu/beside_torch.py [--device cuda] PROGRAM [ARGUMENTS...]
"""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

# As in bandwidth.cpp and workloads.hpp.
BAG_SIZE = 32
CALLS = 20
SAMPLES = 5
EPSILON = 1e-5
TYPES = {"f32": torch.float32, "bf16": torch.bfloat16}


def workload(name: str, dtype: torch.dtype, rows: int, columns: int) -> tuple[Callable[..., Tensor], list[Tensor]]:
    """The PyTorch function for a row of the table, and its arguments."""

    def matrices(count: int) -> list[Tensor]:
        return [torch.empty(rows, columns, dtype=dtype).uniform_(-3, 3) for _ in range(count)]

    scale, bias = torch.empty(2, columns, dtype=dtype).uniform_(-3, 3)
    match name:
        case "scaled_sum":
            return lambda a, b, c, d: 0.5 * a + 2.0 * b - 1.5 * c + 0.25 * d, matrices(4)
        case "bias_gelu_residual":
            return lambda x, residual: functional.gelu(x + bias) + residual, matrices(2)
        case "softmax":
            return lambda x: x.softmax(-1), matrices(1)
        case "residual_layer_norm":
            return lambda x, residual: functional.layer_norm(x + residual, [columns], scale, bias, EPSILON), matrices(2)
        case "rms_norm":
            return lambda x: functional.rms_norm(x, [columns], scale, EPSILON), matrices(1)
        case "row_sums":
            return lambda x: x.sum(1), matrices(1)
        case "column_sums":
            return lambda x: x.sum(0), matrices(1)
        case "transpose":
            return lambda x: x.t().contiguous(), matrices(1)
        case "embedding_bag":
            indices, offsets = torch.randperm(rows), torch.arange(0, rows, BAG_SIZE)
            return lambda table: functional.embedding_bag(indices, table, offsets, mode="sum"), matrices(1)
    raise ValueError(f"no PyTorch version of the workload {name}")


def microseconds_per_call(function: Callable[..., Tensor], arguments: list[Tensor], device: str) -> float:
    """The median time of the compiled function, specialised to these shapes, measured as bandwidth.cpp does."""
    torch.compiler.reset()
    compiled = torch.compile(function, dynamic=False, fullgraph=True)
    synchronize = torch.get_device_module(device).synchronize
    samples = []
    for _ in range(SAMPLES):
        compiled(*arguments)
        synchronize()
        start = time.perf_counter()
        for _ in range(CALLS):
            compiled(*arguments)
        synchronize()
        samples.append((time.perf_counter() - start) / CALLS * 1e6)
    return statistics.median(samples)


def with_torch(line: str, device: str) -> str:
    """A line of the program's output, with two more columns if it is the heading or a timed row."""
    match line.split():
        case ["workload", *_]:
            return f"{line} {'torch us':>10} {'speed-up':>8}"
        case [name, dtype, rows, columns, ours, _, share] if dtype in TYPES and share.endswith("%"):
            theirs = microseconds_per_call(*workload(name, TYPES[dtype], int(rows), int(columns)), device)
            return f"{line} {theirs:10.1f} {theirs / float(ours):8.2f}"
    return line


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cuda", help="PyTorch's name for the GPU, which is cuda on AMD too")
    parser.add_argument("program")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()

    # The program runs to its end first, so that the two never share the device.
    ours = subprocess.run([options.program, *options.arguments], stdout=subprocess.PIPE, text=True, check=False)
    with torch.device(options.device), torch.no_grad():
        for line in ours.stdout.splitlines():
            print(with_torch(line, options.device), flush=True)
    return ours.returncode


if __name__ == "__main__":
    sys.exit(main())
