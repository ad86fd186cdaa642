"""Small models in the shapes that exporters and quantisers write."""

import numpy as np
import onnx
from harness import Array
from models import noise, whole
from parser_cases import Spec


def real(*numbers: float) -> Array:
    return np.array(numbers, np.float32)


def scalars(**numbers: float) -> dict[str, Array]:
    return {name: np.array(x, np.int64 if isinstance(x, int) else np.float32) for name, x in numbers.items()}


def narrow(type_name: str, x: Array) -> Array:
    return x.astype(onnx.helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, type_name)))


def layer(i: int) -> str:
    """Its scale differs from the other layers', and its cache grows."""
    return f"""square{i} = Mul(h{i}, h{i})
        mean{i} = ReduceMean<axes = [-1]>(square{i})
        size{i} = Sqrt(mean{i})
        normal{i} = Div(h{i}, size{i})
        product{i} = MatMul(normal{i}, w{i})
        scaled{i} = Mul(product{i}, scale{i})
        y_cache{i} = Concat<axis = 0>(past, scaled{i})
        most{i} = ReduceMax<axes = [0]>(y_cache{i})
        shape{i} = Shape(h{i})
        spread{i} = Expand(most{i}, shape{i})
        mixed{i} = Add(spread{i}, offset)
        active{i} = Relu(mixed{i})
        h{i + 1} = Add(h{i}, active{i})
        """


LAYERS = 12
LISTS = {"front": whole(0), "second": whole(1), "third": whole(2), "to_end": whole(2**63 - 1), "flat": whole(-1)}

EXPORTED = {
    "layers": Spec(
        17,
        "float[n, 4] h0, float[m, 4] past, float[n] unread",
        "offset = Abs(h0)\n" + "".join(map(layer, range(LAYERS))) + f"y = Neg(h{LAYERS})\n y_again = Identity(past)",
        [noise(3, 4), noise(2, 4), noise(3)],
        {f"w{i}": noise(4, 4) + i / 8 for i in range(LAYERS)}
        | scalars(**{f"scale{i}": 1 / (i + 3) for i in range(LAYERS)}),
    ),
    "fused": Spec(
        17,
        "float[n, 2, 5, 4] x, float[n, 4, l, 3] q, float[n, 2, 5, 3] k, float[n, 2, 5, 3] v, float[l, 5] mask",
        """convolved = Conv<pads = [1, 0, 1, 0]>(x, w)
        y_normal = BatchNormalization(convolved, scale, shift, mean, variance)
        shrunk = Div(x, root)
        gate = Erf(shrunk)
        opened = Add(gate, one)
        doubled = Mul(x, opened)
        y_gelu = Mul(half, doubled)
        k_one = Unsqueeze(k, third)
        k_spread = Expand(k_one, twice)
        k_all = Reshape(k_spread, heads)
        v_one = Unsqueeze(v, third)
        v_spread = Expand(v_one, twice)
        v_all = Reshape(v_spread, heads)
        turned = Transpose<perm = [0, 1, 3, 2]>(k_all)
        scores = MatMul(q, turned)
        scaled = Div(scores, root)
        biased = Add(scaled, mask)
        shares = Softmax(biased)
        y_attention = MatMul(shares, v_all)
        raised = Exp(m)
        summed = CumSum(raised, zero)
        spread = Softmax(summed)
        stretched = Resize<mode = "linear">(spread, "", "", sizes)
        y_gemm = Gemm<transB = 1>(mask_rows, stretched)
        mask_rows = Slice(mask, front, four, second)""",
        [
            *(noise(2, 2, 5, 4), noise(2, 4, 3, 3), noise(2, 2, 5, 3), -noise(2, 2, 5, 3)),
            np.where(np.arange(15).reshape(3, 5) < 7, -1e4, 0).astype(np.float32),
        ],
        {
            "w": noise(3, 2, 3, 1),
            "scale": noise(3),
            "shift": real(1, 2, 3),
            "mean": -noise(3),
            "variance": real(1, 4, 9),
        }
        | {"m": noise(3, 4) / 3, "twice": whole(1, 1, 2, 1, 1), "heads": whole(0, 4, 5, 3), "sizes": whole(6, 4)}
        | {name: LISTS[name] for name in ("front", "second", "third")}
        | {"four": whole(4)}
        | scalars(root=2**0.5, one=1.0, half=0.5, zero=0),
    ),
    "shape_floats": Spec(
        17,
        "float[n] x",
        """roots = Pow(nines, half)
        clipped = Clip(roots, half, three)
        sides = Cast<to = 7>(clipped)
        y_square = Reshape(nine, sides)
        shape = Shape(x)
        count = Cast<to = 1>(shape)
        halved = Div(count, two)
        windows = Ceil(halved)
        covered = Mul(windows, two)
        missing = Sub(covered, count)
        clamped = Clip(missing, nought)
        after = Cast<to = 7>(clamped)
        pads = Concat<axis = 0>(front, after)
        y_padded = Pad(x, pads)
        length = Squeeze(count, front)
        y_range = Range(nought, length, three)
        product = Mul(count, seven_tenths)
        floored = Floor(product)
        sizes = Cast<to = 7>(floored)
        y_resized = Resize(x, "", "", sizes)""",
        [noise(11)],
        {"nines": real(9, 16), "nine": noise(9), "front": whole(0)}
        | scalars(half=0.5, two=2.0, three=3.0, nought=0.0, seven_tenths=0.7),
    ),
    "branches": Spec(
        17,
        "float[n, 1] x",
        """shape = Shape(x)
        last = Gather(shape, second)
        is_one = Equal(last, second)
        y_squeezed = If<then_branch = a () => (out) { out = Squeeze(x, second) },
                        else_branch = b () => (out) { out = Identity(x) }>(is_one)
        y_steep = local.twice<slope: float = 3.0>(x)
        y_default = local.twice(x)""",
        [noise(4, 1)],
        {"second": whole(1)},
        functions="""<domain: "local", opset_import: ["" : 17, "local" : 1]> twice <slope: float = 0.5> (x) => (z) {
            t = local.leaky<slope: float = @slope>(x)
            z = local.leaky<slope: float = @slope>(t) }
        <domain: "local", opset_import: ["" : 17]> leaky <slope> (x) => (t) {
            t = LeakyRelu<alpha: float = @slope>(x) }""",
    ),
    "bag_loops": Spec(
        18,
        "int64[n] indices, int64[bags] offsets, float[n] factors",
        """size = Shape(indices)
        bounds = Concat<axis = 0>(offsets, size)
        ends = Slice(bounds, second, to_end, front)
        count = Size(ends)
        y_sums = Loop<body = g (int64 i, bool go) => (bool on, row) {
            a = Gather(bounds, i) b = Gather(ends, i) from = Unsqueeze(a, front) to = Unsqueeze(b, front)
            ids = Slice(indices, from, to, front) rows = Gather(table, ids) shares = Slice(factors, from, to, front)
            column = Unsqueeze(shares, second) weighted = Mul(rows, column)
            row = ReduceSum<keepdims = 0>(weighted, front) on = Cast<to = 9>(yes) }>(count, yes)
        gathered = Gather(table, indices)
        all = Mul(gathered, one)
        none = SequenceEmpty()
        last, list = Loop<body = g (int64 step, bool go, int64 i, seq(float) sofar)
                                => (bool on, int64 next, seq(float) longer) {
            at = Reshape(i, flat) at1 = Add(at, second) at2 = Add(at, third)
            a = Slice(bounds, at, at1) b = Slice(bounds, at1, at2) empty = Equal(a, b)
            row = If<then_branch = t () => (z) { z = Constant<value = float[1, 2] {0, 0}>() },
                     else_branch = e () => (z) { rows = Slice(all, a, b) z = ReduceMax(rows, front) }>(empty)
            longer = SequenceInsert(sofar, row) next = Add(i, unit) on = Less(next, count) }>("", yes, zero, none)
        y_most = ConcatFromSequence<axis = 0>(list)""",
        [whole(1, 0, 3, 3, 2), whole(0, 2, 2), noise(5)],
        {"table": noise(4, 2), "yes": np.array(True)} | LISTS | scalars(one=1.0, zero=0, unit=1),
    ),
    "more_windows": Spec(
        21,
        "float[n, 2, h, 3] x, uint8[1, 2, 4, 3] bytes, int64[1] k",
        """y_spread = ConvTranspose<strides = [2, 1], pads = [1, 0, 0, 1], output_padding = [1, 0],
                                    group = 2>(x, w, bias)
        y_same = ConvTranspose<strides = [2, 2], auto_pad = "SAME_UPPER">(x, w)
        y_sized = ConvTranspose<strides = [3, 1], output_shape = [11, 4]>(x, w)
        y_integer = ConvInteger<pads = [1, 1, 0, 0]>(bytes, steps, zero, zero)
        y_quantised = QLinearConv(bytes, scale, zero, steps, scales, zeros, large, zero, sums)
        y_top, y_places = TopK<axis = 2, largest = 0>(x, k)""",
        [noise(2, 2, 4, 3), noise(1, 2, 4, 3, dtype=np.uint8), whole(2)],
        {
            "w": noise(2, 2, 3, 2),
            "bias": noise(4),
            "steps": noise(3, 2, 2, 2, dtype=np.uint8),
            "zero": np.array(9, np.uint8),
        }
        | {"scales": real(0.3, 0.7, 0.11), "zeros": np.full(3, 5, np.uint8), "sums": np.array([70, -9, 300], np.int32)}
        | scalars(scale=0.37, large=1.3),
    ),
    "narrow_types": Spec(
        21,
        "float[3, 7] x",
        """y_nibbles = DequantizeLinear(odd, scale)
        clipped = QuantizeLinear(x, scale, zero)
        turned = Transpose(clipped)
        y_clipped = DequantizeLinear(turned, scale)
        y_floats = DequantizeLinear(eights, scale)
        y_rounded = QuantizeLinear(x, scale, nought)
        large = Mul(x, hundreds)
        y_overflowing = Cast<to = 17, saturate = 0>(large)""",
        [noise(3, 7)],
        {"odd": narrow("INT4", np.arange(21).reshape(3, 7) % 16 - 8), "zero": narrow("UINT4", np.array(5))}
        | {"eights": narrow("FLOAT8E5M2", noise(4, 5)), "nought": narrow("FLOAT8E4M3FN", np.array(0.0))}
        | scalars(scale=0.25, hundreds=300.0),
        by_reference=True,
    ),
    "block_weights": Spec(
        21,
        "float[n, 40] x",
        """y_symmetric = com.microsoft.MatMulNBits<K = 40, N = 3, bits = 4, block_size = 16>(x, steps, scales)
        y_shifted = com.microsoft.MatMulNBits<K = 40, N = 3, bits = 4, block_size = 16>(
            x, steps, scales, zeros, "", bias)""",
        [noise(2, 40)],
        {"steps": (np.arange(72).reshape(3, 3, 8) * 37 % 256).astype(np.uint8), "scales": noise(9), "bias": noise(3)}
        | {"zeros": np.array([0x3A, 7, 0x81, 2, 0xF0, 9], np.uint8)},
    ),
}
