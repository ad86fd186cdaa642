"""Builds small models from ONNX's text syntax."""

import re

import numpy as np
import onnx
from harness import Array
from numpy.typing import DTypeLike


def make_model(
    opset: int, inputs: str, body: str, stored: dict[str, Array] | None = None, functions: str = ""
) -> onnx.ModelProto:
    """Every tensor whose name starts with y is an output."""
    defined = ", ".join(re.findall(r"^([^=\n]+)=", body, re.MULTILINE))
    outputs = ", ".join(re.findall(r"\by\w*", defined))
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "com.microsoft" : 1, "local" : 1]>'
    model = onnx.parser.parse_model(f"{header} graph ({inputs}) => ({outputs}) {{ {body} }} {functions}")
    model.graph.initializer.extend(onnx.numpy_helper.from_array(x, name) for name, x in (stored or {}).items())
    return model


def whole(*numbers: int) -> Array:
    return np.array(numbers, np.int64)


def noise(*shape: int, dtype: DTypeLike = np.float32) -> Array:
    """Seeded numbers of both signs. Integers are small, and never 0."""
    x = np.random.default_rng([len(shape), *shape]).uniform(-3, 3, shape)
    if np.dtype(dtype).kind in "iu":
        x = np.floor(x * 4) * 2 + 1
        x = np.abs(x) if np.dtype(dtype).kind == "u" else x
    return np.asarray(x > 0 if dtype is bool else x).astype(dtype)
