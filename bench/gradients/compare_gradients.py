"""Checks derived backward passes against PyTorch, and times them beside its eager and compiled modes on one thread.

Usage: python compare_gradients.py PATH/TO/libbackward.so
"""

import ctypes
import statistics
import sys
import time
from collections.abc import Callable, Sequence

import torch
from torch.nn import functional

ROUNDS = 15
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4
Forward = Callable[..., torch.Tensor]


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def compare(library: ctypes.CDLL, name: str, forward: Forward, *inputs: torch.Tensor) -> None:
    """Every contender starts from the inputs, so each time includes a forward pass."""
    cotangent = torch.randn_like(forward(*inputs))
    leaves = [each.requires_grad_() for each in inputs if each.is_floating_point()]
    outputs = [torch.empty_like(each) for each in leaves]
    pointers = [ctypes.c_void_p(each.data_ptr()) for each in (*inputs, cotangent, *outputs)]
    compiled = torch.compile(forward, dynamic=False)
    calls: list[Callable[[], Sequence[torch.Tensor]]] = [
        lambda: library[f"{name}_backward"](*map(ctypes.c_int64, inputs[0].shape), *pointers),
        lambda: torch.autograd.grad(forward(*inputs), leaves, cotangent),
        lambda: torch.autograd.grad(compiled(*inputs), leaves, cotangent),
    ]
    _, wanted, _ = (call() for call in calls)
    torch.testing.assert_close(outputs, list(wanted), rtol=1e-3, atol=1e-3)
    rounds = [[seconds(call) for call in calls] for _ in range(ROUNDS)]
    ours, *peers = (1e3 * statistics.median(each) for each in zip(*rounds, strict=True))
    extents = " x ".join(f"{each:,}" for each in inputs[0].shape)
    print(f"| `{name}` | {extents} | {ours:.1f} | {peers[0]:.1f} | {peers[1]:.1f} | {min(peers) / ours:.2f} |")


def main() -> None:
    # PyTorch allocates its results. With freed memory kept, it pays for no page faults.
    ctypes.CDLL(None).mallopt(M_MMAP_MAX, 0)
    ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    library = ctypes.CDLL(sys.argv[1])
    x = torch.randn(4096, 1024)
    print("| Backward of | Extents | tensorops ms | Eager ms | Compiled ms | Speedup |\n|---|---|---:|---:|---:|---:|")
    compare(library, "rms_norm", lambda a, b: functional.rms_norm(a, b.shape, b, 1e-5), x, torch.randn(1024))
    compare(library, "swiglu", lambda a, b: functional.silu(a) * b, x, torch.randn(4096, 1024))
    compare(library, "softmax", lambda a: a.softmax(-1), x)
    scores, labels = torch.randn(256, 32000), torch.randint(32000, (256,))
    compare(library, "cross_entropy", lambda a, b: functional.cross_entropy(a, b, reduction="none"), scores, labels)


if __name__ == "__main__":
    main()
