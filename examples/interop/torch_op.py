"""Calls the fused op in torch_op.cpp on PyTorch's tensors, with no copies, and checks it against eager mode.

Usage: python torch_op.py PATH/TO/libtorch_op.so
"""

import ctypes
import sys

import torch

# A DLPack tensor travels through Python in a capsule of this name.
CAPSULE = b"dltensor"
pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
capsule_of = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


def fused(library: ctypes.CDLL, x: torch.Tensor, residual: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    # The capsules keep the inputs alive during the call. PyTorch takes over the result, and frees it.
    capsules = [each.__dlpack__() for each in (x, residual, weight)]
    message = ctypes.c_char_p()
    result = library.add_rms_norm(*(pointer_in(each, CAPSULE) for each in capsules), ctypes.byref(message))
    if result is None:
        raise ValueError((message.value or b"").decode())
    return torch.from_dlpack(capsule_of(result, CAPSULE, None))


def eager(x: torch.Tensor, residual: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    # The fused op rounds to bfloat16 only at its output, so this works in float too.
    total = x.float() + residual.float()
    return torch.nn.functional.rms_norm(total, weight.shape, weight.float(), eps=1e-6).to(x.dtype)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    library = ctypes.CDLL(sys.argv[1])
    library.add_rms_norm.restype = ctypes.c_void_p
    library.add_rms_norm.argtypes = [ctypes.c_void_p] * 4

    torch.manual_seed(0)
    for dtype in (torch.float32, torch.bfloat16):
        x, residual, weight = (torch.randn(shape, dtype=dtype) for shape in ((33, 100), (33, 100), (100,)))
        cases = {
            "contiguous": (x, residual, weight),
            "transposed": (x.T.contiguous().T, residual, weight),
            "sliced": (x[1::2, 3:], residual[1::2, 3:], weight[3:]),
            "broadcast": (x, residual[0], weight),
            "empty": (x[:0], residual[:0], weight),
        }
        for name, arguments in cases.items():
            torch.testing.assert_close(fused(library, *arguments), eager(*arguments))
            print(f"{dtype}, {name}: agrees with eager mode")

    for wrong in (x.double(), x[None], x[:, :7]):
        try:
            fused(library, wrong, residual, weight)
        except ValueError as refusal:
            print(f"refused: {refusal}")
        else:
            sys.exit(f"a {wrong.dtype} tensor of shape {tuple(wrong.shape)} should have been refused")


if __name__ == "__main__":
    main()
