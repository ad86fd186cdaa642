"""One or more small models for each parser. A model holds many nodes, because each costs a compilation."""

from dataclasses import dataclass, field

import numpy as np
from harness import Array
from models import noise, whole


@dataclass
class Spec:
    opset: int
    inputs: str
    body: str
    given: list[Array]
    stored: dict[str, Array] = field(default_factory=dict)
    # ONNX Runtime is the oracle, except for operators that it lacks, where ONNX's reference evaluator is.
    by_reference: bool = False
    functions: str = ""


def each(operators: str, arguments: str) -> str:
    return "\n".join(f"y_{name} = {name}({arguments})" for name in operators.split()) + "\n"


X = noise(3, 5)
CUBE = noise(2, 3, 4)
BOTH = np.array([[True], [False]])
IMAGE = noise(2, 4, 6, 4)

SPECS = {
    "pointwise": Spec(
        22,
        "float[n, 5] x, float[5] b",
        each("Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Floor Identity Log Neg Reciprocal", "x")
        + each("Round Sign Sin Sinh Sqrt Tan Tanh IsNaN IsInf HardSwish Mish Relu Sigmoid Softplus Softsign", "x")
        + each("Celu Elu Selu HardSigmoid LeakyRelu Shrink ThresholdedRelu Gelu Dropout", "x")
        + each("Add Sub Mul Div Pow Equal Greater GreaterOrEqual Less LessOrEqual PRelu", "x, b")
        + each("Max Mean Min Sum", "x, b, half")
        + """y_tanh_gelu = Gelu<approximate = "tanh">(x)
        y_steep = Selu<alpha = 2.0, gamma = 3.0>(x)
        y_remainder = Mod<fmod = 1>(x, b)
        y_below = Clip(x, "", half)
        y_chosen = Where(y_Less, x, half)
        y_half = Cast<to = 10>(x)
        y_truth = CastLike(y_Round, y_Less)""",
        [X, noise(5)],
        {"half": np.array(0.5, np.float32)},
    ),
    "integers": Spec(
        18,
        "int32[6] a, int32[2, 1] b, uint8[6] u, bool[6] p, bool[2, 1] q",
        each("BitwiseAnd BitwiseOr BitwiseXor Div Mod", "a, b")
        + each("And Or Xor", "p, q")
        + """y_not = Not(p)
        y_flipped = BitwiseNot(a)
        y_cube = Pow(a, three)
        y_left = BitShift<direction = "LEFT">(u, by)
        y_right = BitShift<direction = "RIGHT">(u, by)""",
        [
            noise(6, dtype=np.int32),
            noise(2, 1, dtype=np.int32),
            noise(6, dtype=np.uint8),
            noise(6, dtype=bool),
            np.array([[True], [False]]),
        ],
        {"three": whole(3), "by": np.array([4], np.uint8)},
    ),
    "newest": Spec(
        29,
        "float[3, 5] x, float[2, 3, 4] cube, int32[3] counts",
        each("Expm1 Log1p Swish", "x")
        + each("SwiGLU GeGLU", "x, y_Swish")
        + """y_batched = Gemm<transA = 1>(cube, x)
        y_mean = ScatterElements<reduction = "mean">(counts, at, counts)""",
        [X, CUBE, np.array([-4, 9, 1], np.int32)],
        {"at": whole(2, 0, 0)},
        by_reference=True,
    ),
    "opset_9": Spec(
        9,
        "float[2, 3, 4] x",
        """y_softmax = Softmax(x)
        y_clip = Clip<min = -1.0>(x)
        y_slice = Slice<starts = [1, -3], ends = [9, -1], axes = [1, 2]>(x)
        y_pad = Pad<pads = [0, 1, 0, 0, 0, 2], value = 7.0>(x)
        y_left, y_right = Split<axis = 2, split = [1, 3]>(x)
        wide = Unsqueeze<axes = [0, 4]>(x)
        y_squeeze = Squeeze<axes = [4]>(wide)
        y_sum = ReduceSum<axes = [1], keepdims = 0>(x)
        y_scatter = Scatter<axis = 2>(x, at, y_left)
        y_larger = Upsample(x, scales)""",
        [CUBE],
        {"at": np.arange(6).reshape(2, 3, 1) % 4, "scales": np.array([1, 1, 2], np.float32)},
    ),
    "constants": Spec(
        20,
        "float[n, 5] x, int64 last, int64[2] dims",
        """y_ints = Constant<value_ints = [1, -9223372036854775807]>()
        y_doubles = Constant<value = double[2] {0.1, -1e300}>()
        y_filled = ConstantOfShape<value = int32[1] {7}>(dims)
        y_down = Range(ten, last, back)
        y_eye = EyeLike<k = 1>(x)
        y_size = Size(x)
        y_hann = HannWindow(ten)
        y_hamming = HammingWindow<periodic = 0>(ten)
        y_blackman = BlackmanWindow(ten)
        limit = Cast<to = 1>(ten)
        root = Sqrt(limit)
        y_floats = Range(step, root, step)""",
        [X, np.array(-1), whole(2, 3)],
        {"ten": np.array(10), "back": np.array(-3), "step": np.array(0.5, np.float32)},
    ),
    "shape_chains": Spec(
        18,
        "float[n, m, 4] x, float[n, 1] column",
        """front = Shape<end = 2>(x)
        dims = Concat<axis = 0>(front, two, two)
        y_heads = Reshape(x, dims)
        y_wide = Expand(column, front)
        m = Gather(front, one)
        shorter = Sub(m, one)
        y_part = Slice(table, one, shorter)
        y_flat = Flatten<axis = -1>(x)""",
        [CUBE, noise(2, 1)],
        {"one": whole(1), "two": whole(2), "table": noise(40)},
    ),
    "reshape": Spec(
        14,
        "float[2, 3, 4] x, int64[3] dims, float[2, 0, 3] empty",
        """turned = Transpose<perm = [2, 0, 1]>(x)
        y_run_time = Reshape(turned, dims)
        y_constant = Reshape(turned, copied)
        y_empty = Reshape<allowzero = 1>(empty, zero)""",
        [CUBE, whole(0, -1, 2), noise(2, 0, 3)],
        {"copied": whole(0, -1), "zero": whole(0, 5)},
    ),
    "movement": Spec(
        19,
        "float[2, 4, 6, 4] x, int64[2] bounds, int64[4] pads, int64[2] sizes",
        """y_slice = Slice(x, bounds, ends, axes, steps)
        y_pad = Pad<mode = "reflect">(x, pads, "", axes)
        y_first, y_second = Split<axis = 2>(x, sizes)
        big, other, y_small = Split<axis = 2, num_outputs = 3>(y_pad)
        y_tile = Tile(x, repeats)
        y_space = DepthToSpace<blocksize = 2, mode = "CRD">(x)
        y_depth = SpaceToDepth<blocksize = 2>(x)
        y_crop = CenterCropPad<axes = [2, 3]>(x, crop)""",
        [IMAGE, whole(-1, 1), whole(1, 0, 1, 2), whole(5, 1)],
        {"ends": whole(-99, 3), "axes": whole(2, -1), "steps": whole(-2, 1), "repeats": whole(1, 2, 1, 2)}
        | {"crop": whole(3, 7)},
    ),
    "indexing": Spec(
        24,
        "float[3, 5] x, int64[3, 2] at, int64 k",
        """y_gather = Gather<axis = 1>(x, at)
        y_elements = GatherElements<axis = 1>(x, at)
        y_points = GatherND(x, at)
        y_added = ScatterElements<axis = 1, reduction = "add">(x, at, y_elements)
        y_largest = ScatterND<reduction = "max">(x, at, three)
        y_hot = OneHot<axis = 1>(at, depth, off_on)
        y_lower = Trilu<upper = 0>(x, k)
        y_reversed = ReverseSequence<batch_axis = 0, time_axis = 1>(x, counts)
        y_cache = TensorScatter<axis = 1, mode = "circular">(x, y_elements, counts)""",
        [X, whole(0, -1, 2, 2, 1, 0).reshape(3, 2), np.array(1)],
        {"three": noise(3), "depth": np.array(4.0, np.float32), "off_on": noise(2), "counts": whole(1, 4, 3)},
        by_reference=True,
    ),
    "reduce": Spec(
        18,
        "float[2, n, 4] x, int64[1] axes",
        each("ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd", "x, axes")
        + each("ReduceSumSquare", "x, axes")
        + each("GlobalAveragePool GlobalMaxPool", "x")
        + """y_all = ReduceSum<keepdims = 0>(x)
        y_same = ReduceSum<noop_with_empty_axes = 1>(x)
        steps = Floor(x)
        y_last = ArgMax<axis = -1, select_last_index = 1>(steps)
        y_first = ArgMin<axis = -1>(steps)
        y_scan = CumSum<exclusive = 1, reverse = 1>(x, one)""",
        [CUBE, whole(-1)],
        {"one": np.array(1)},
    ),
    "normalize": Spec(
        23,
        "float[2, 4, 6, 4] x",
        each("Softmax LogSoftmax Hardmax LpNormalization MeanVarianceNormalization", "x")
        + """y_layer, y_mean, y_spread = LayerNormalization<axis = 2, epsilon = 0.1>(x, scale, bias)
        y_rms = RMSNormalization(x, scale)
        y_batch = BatchNormalization(x, scale, bias, bias, variance)
        y_instance = InstanceNormalization(x, scale, bias)
        y_group = GroupNormalization<num_groups = 2>(x, scale, bias)""",
        [IMAGE],
        {"scale": noise(4), "bias": noise(4)[::-1], "variance": np.abs(noise(4))},
    ),
    "products": Spec(
        17,
        "float[3, 5] x, float[2, 3, 4] cube",
        """y_gemm = Gemm<transA = 1, transB = 1, alpha = 0.5, beta = 2.0>(x, w, c)
        y_matmul = MatMul(w, cube)
        y_sum = Einsum<equation = "ij, ...ik -> kj...">(x, cube)
        y_trace = Einsum<equation = "bii">(y_matmul)""",
        [X, CUBE],
        {"w": noise(4, 3), "c": noise(4)},
    ),
    "quantize": Spec(
        21,
        "float[3, 5] x",
        """y_bytes = QuantizeLinear<axis = 0>(x, scales, zeros)
        y_back = DequantizeLinear<axis = 0>(y_bytes, scales, zeros)
        y_q, y_scale, y_zero = DynamicQuantizeLinear(x)
        y_integer = MatMulInteger(y_q, w, y_zero)
        y_linear = QLinearMatMul(y_q, y_scale, y_zero, w, step, zero, step, y_zero)""",
        [X],
        {"scales": np.abs(noise(3)) / 90, "zeros": noise(3, dtype=np.int8), "w": noise(5, 2, dtype=np.uint8)}
        | {"step": np.array(0.37, np.float32), "zero": np.array(9, np.uint8)},
    ),
    "attention": Spec(
        23,
        "float[2, 3, 8] q, float[2, 3, 4] k, float[2, 2, 1, 2] past, bool[3, 4] mask",
        """turned = RotaryEmbedding<num_heads = 4>(q, angles, angles)
        y, y_keys = Attention<q_num_heads = 4, kv_num_heads = 2, is_causal = 1>(turned, k, k, mask, past, past)""",
        [noise(2, 3, 8), CUBE, noise(2, 2, 1, 2), noise(3, 4, dtype=bool)],
        {"angles": noise(2, 3, 1)},
        by_reference=True,
    ),
    "loss": Spec(
        13,
        "float[3, 5] x, int64[3] labels",
        """y_mean, logs = SoftmaxCrossEntropyLoss<ignore_index = 9>(x, labels, weights)
        y_each = NegativeLogLikelihoodLoss<ignore_index = 9, reduction = "none">(logs, labels)""",
        [X, whole(4, 9, 0)],
        {"weights": np.abs(noise(5))},
    ),
    "resize": Spec(
        19,
        "float[3, n] x",
        """y_nearest = Resize(x, "", scales)
        y_linear = Resize<mode = "linear", coordinate_transformation_mode = "align_corners">(x, "", "", sizes)
        y_cubic = Resize<mode = "cubic", exclude_outside = 1>(x, "", "", sizes)""",
        [X],
        {"scales": np.array([0.7, 2.5], np.float32), "sizes": whole(3, 8)},
    ),
    "windows": Spec(
        19,
        "float[n, 4, 6, 4] x",
        """y_conv = Conv<group = 2, strides = [2, 1], dilations = [1, 2], pads = [1, 0, 2, 1]>(x, w, b)
        y_max = MaxPool<kernel_shape = [3, 2], strides = [2, 2], auto_pad = "SAME_LOWER">(x)
        y_mean = AveragePool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1>(x)
        y_lp = LpPool<kernel_shape = [2, 2]>(x)
        y_global = GlobalLpPool<p = 3>(x)
        y_lrn = LRN<size = 3, alpha = 0.5>(x)""",
        [IMAGE],
        {"w": noise(6, 2, 3, 2), "b": noise(6)},
    ),
}
