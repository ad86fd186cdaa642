"""Calls the fused op in torch_op.cpp as a torch.autograd.Function, with no copies, and checks it and its gradients.

Usage: python torch_op.py PATH/TO/libtorch_op.so
"""

import ctypes
import sys

import torch
from torch.autograd.function import FunctionCtx

# A DLPack tensor travels through Python in a capsule of this name.
CAPSULE = b"dltensor"
pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
capsule_of = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


def call(name: str, count: int, *inputs: torch.Tensor) -> list[torch.Tensor]:
    # The capsules keep the inputs alive during the call. PyTorch takes over the results, and frees them.
    capsules = [each.detach().__dlpack__() for each in inputs]
    pointers = (ctypes.c_void_p * len(inputs))(*(pointer_in(each, CAPSULE) for each in capsules))
    results = (ctypes.c_void_p * count)()
    function = AddRmsNorm.library[name]
    function.restype = ctypes.c_char_p
    if message := function(pointers, results):
        raise ValueError(message.decode())
    return [torch.from_dlpack(capsule_of(each, CAPSULE, None)) for each in results]


class AddRmsNorm(torch.autograd.Function):  # type: ignore[misc]
    library: ctypes.CDLL

    @staticmethod
    def forward(context: FunctionCtx, *inputs: torch.Tensor) -> torch.Tensor:
        context.save_for_backward(*inputs)
        return call("forward", 1, *inputs)[0]

    @staticmethod
    def backward(context: FunctionCtx, cotangent: torch.Tensor) -> tuple[torch.Tensor, ...]:
        inputs = context.saved_tensors
        gradients = call("backward", len(inputs), *inputs, cotangent)
        return tuple(each.view(like.shape) for each, like in zip(gradients, inputs, strict=True))


def eager(x: torch.Tensor, residual: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    # The fused op rounds to bfloat16 only at its output, so this works in float too.
    total = x.float() + residual.float()
    return torch.nn.functional.rms_norm(total, weight.shape, weight.float(), eps=1e-6).to(x.dtype)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    AddRmsNorm.library = ctypes.CDLL(sys.argv[1])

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
            torch.testing.assert_close(AddRmsNorm.apply(*arguments), eager(*arguments))
            print(f"{dtype}, {name}: agrees with eager mode")

    for rows in (5, 1):
        leaves = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in ((5, 9), (rows, 9), (9,))]
        torch.autograd.gradcheck(AddRmsNorm.apply, leaves)
        print(f"a residual of {rows} row(s): passes gradcheck")

    for wrong in (x.half(), x[None], x[:, :7]):
        try:
            AddRmsNorm.apply(wrong, residual, weight)
        except ValueError as refusal:
            print(f"refused: {refusal}")
        else:
            sys.exit(f"a {wrong.dtype} tensor of shape {tuple(wrong.shape)} should have been refused")


if __name__ == "__main__":
    main()
