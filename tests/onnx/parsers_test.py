"""Imports, compiles and runs small models, and compares them with ONNX Runtime, ONNX's evaluator or known values."""

import dataclasses
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path

import harness
import numpy as np
import onnx
import onnx.reference
import onnxruntime
from exporter_cases import EXPORTED
from harness import Array, Case, Sample
from models import make_model, noise, whole
from parser_cases import SPECS

TABLE = np.array([[1, -2], [3, -4], [5, -6], [7, -8]], np.float32)
AWKWARD_NAMES = [
    *(
        "int",
        "errno",
        "NAN",
        "to",
        "std",
        "weights",
        "Tensor",
        "folder",
        "9",
        "a b",
        "a.b",
        "A_B",
        "é",
        "__",
        "x" * 300,
    ),
    *("../../escape", '"); abort(); //', "*/\n#error injected\n", "trailing\\"),
]

Described = tuple[str, onnx.ModelProto, list[Sample], list[str]]


def floats(*rows: list[float]) -> Array:
    return np.array(rows, np.float32)


def by_oracle() -> Iterator[Described]:
    for name, spec in (SPECS | EXPORTED).items():
        model = make_model(spec.opset, spec.inputs, spec.body, spec.stored, spec.functions)
        inputs = dict(zip((each.name for each in model.graph.input), spec.given, strict=True))
        if spec.by_reference:
            with np.errstate(all="ignore"):
                outputs = onnx.reference.ReferenceEvaluator(model).run(None, inputs)
        else:
            outputs = onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)
        yield name, model, [Sample(inputs, list(outputs))], []


def embedding_bags() -> Described:
    bag = 'ATen<operator = "embedding_bag"'
    body = f"""y_sum, unused, sizes, largest = {bag}>(table, indices, offsets)
        y_mean = {bag}, mode = 1, padding_idx = 1>(table, indices, offsets)
        y_max = {bag}, mode = 2, include_last_offset = 1>(table, indices, offsets)
        y_weighted = {bag}, mode = 0>(table, indices, offsets, factors)
        y_positional = {bag}>(table, indices, zero, no, one, no, "", no)"""
    stored = {"table": TABLE, "factors": np.array([2, 1, -1], np.float32)}
    stored |= {"zero": np.array(0), "one": np.array(1), "no": np.array(False)}
    outputs = [
        floats([4, -6], [0, 0], [5, -6], [0, 0]),
        floats([1, -2], [0, 0], [5, -6], [0, 0]),
        floats([3, -2], [0, 0], [5, -6]),
        floats([5, -8], [0, 0], [-5, 6], [0, 0]),
        floats([3, -4]),
    ]
    sample = Sample({"indices": whole(0, 1, 2), "offsets": whole(0, 2, 2, 3)}, outputs)
    return "embedding_bag", make_model(17, "int64[n] indices, int64[bags] offsets", body, stored), [sample], []


def old_reshape() -> Described:
    x = noise(2, 3, 4)
    model = make_model(4, "float[2, 3, 4] x", "y = Reshape<shape = [0, -1]>(x)")
    return "old_reshape", model, [Sample({"x": x}, [x.reshape(2, 12)])], []


def opset_6() -> Described:
    """ONNX Runtime lacks this PRelu. All extents are equal, so that only the values show a wrong axis."""
    x, b, plane = noise(3, 3, 3, 3), noise(3), noise(3, 3)
    channel = b.reshape(3, 1, 1)
    body = """y_prelu = PRelu(x, b)
        y_add = Add<broadcast = 1, axis = 1>(x, plane)
        y_less = Less<broadcast = 1, axis = 0>(x, b)
        y_mul = Mul<broadcast = 1>(x, b)"""
    outputs = [np.where(x < 0, x * channel, x), x + plane[..., None], x < channel[..., None], x * b]
    model = make_model(6, "float[3, 3, 3, 3] x", body, {"b": b, "plane": plane})
    return "opset_6", model, [Sample({"x": x}, outputs)], []


def nearest_resizes(opset: int, nodes: list[str]) -> Described:
    """Each extent is only another run, so many are tried. `fixed` is resized with its extent known at import."""
    body = "\n".join(f"y{i} = {each}" for i, each in enumerate(nodes))
    scales = {"third": 1 / 3, "s07": 0.7, "s08": 0.8, "s12": 1.2}
    stored = {name: np.array([scale], np.float32) for name, scale in scales.items() if name in body}
    model = make_model(opset, "float[n] x, float[12] fixed, int64[1] size", body, stored)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    samples = []
    for n, size in [(n, n * 5 % 31 + 1) for n in range(5, 41)] + [(14, 14), (26, 22), (1010, 3), (100_010, 1)]:
        inputs = {"x": np.arange(n, dtype=np.float32), "fixed": np.arange(12, dtype=np.float32), "size": whole(size)}
        samples.append(Sample(inputs, session.run(None, inputs)))
    return f"nearest_{opset}", model, samples, []


def resize(coordinates: str, rounding: str, inputs: str) -> str:
    return f'Resize<coordinate_transformation_mode = "{coordinates}", nearest_mode = "{rounding}">({inputs})'


NEAREST = {
    7: ["Upsample<scales = [1.2]>(fixed)"],
    10: ["Resize(fixed, s07)", "Resize(fixed, s12)"],
    19: [
        resize("asymmetric", "floor", 'fixed, "", third'),
        resize("asymmetric", "floor", 'fixed, "", s08'),
        resize("half_pixel", "ceil", 'x, "", s07'),
        resize("half_pixel_symmetric", "floor", 'fixed, "", s12'),
        resize("pytorch_half_pixel", "round_prefer_floor", 'x, "", "", size'),
        resize("tf_half_pixel_for_nn", "ceil", 'x, "", "", size'),
        resize("align_corners", "round_prefer_ceil", 'fixed, "", s08'),
    ],
}


def flat_rows() -> Described:
    """Equal elements whose sum is rounded. ONNX Runtime gives noise for them."""
    body = """y_standard = MeanVarianceNormalization<axes = [2]>(x)
        y_batch, mean, variance = BatchNormalization<training_mode = 1>(x, one, zero, zero, one)"""
    stored = {"one": np.ones(1, np.float32), "zero": np.zeros(1, np.float32)}
    x = np.full((1, 1, 768), 1234.56, np.float32)
    return "flat_rows", make_model(17, "float[1, 1, 768] x", body, stored), [Sample({"x": x}, [0 * x, 0 * x])], []


def unknown_dims() -> Described:
    x = noise(2, 5, 3, 1, 4, 2)
    model = make_model(17, "float[None, None, a, a, unk, unk] x", "y = Relu(x)")
    for each in model.graph.input[0].type.tensor_type.shape.dim[2:4]:
        each.dim_param = "-1"
    return "unknown_dims", model, [Sample({"x": x}, [np.maximum(x, 0)])], []


def bounded_dims() -> Described:
    model = make_model(17, "float[batch, length] a, float[batch, length] b", "y = Sub(a, b)")
    samples = [Sample({"a": 3 * x, "b": x}, [2 * x]) for x in (noise(2, 1), noise(2, 8))]
    return "bounded_dims", model, samples, ["--dim", "batch=2", "--dim", "length=1:8"]


def many_awkward_weights() -> Described:
    names = AWKWARD_NAMES + [f"w{i}" for i in range(300)]
    stored = [onnx.numpy_helper.from_array(np.array([i, 1], np.float32), name) for i, name in enumerate(names)]
    model = make_model(17, "float[2] x", "y = Sum(x)")
    model.graph.initializer.extend(stored)
    model.graph.node[0].input.extend(names)
    model.graph.input[0].name = model.graph.node[0].input[0] = "auto"
    total = np.array([sum(range(len(names))), len(names)], np.float32)
    return "many_awkward_weights", model, [Sample({"auto": np.ones(2, np.float32)}, [total + 1])], []


class Parsers(unittest.TestCase):
    cases: dict[str, Case]

    @classmethod
    def setUpClass(cls) -> None:
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        work = Path(folder.name)
        cls.cases = {}
        onnxruntime.set_default_logger_severity(3)
        described = [*by_oracle(), embedding_bags(), old_reshape(), bounded_dims(), many_awkward_weights()]
        described += [opset_6(), flat_rows(), unknown_dims(), *(nearest_resizes(*each) for each in NEAREST.items())]
        for name, model, samples, options in described:
            onnx.save(model, work / f"{name}.onnx")
            cls.cases[name] = Case(name, work / f"{name}.onnx", samples, work / name, options, rtol=1e-4, atol=1e-5)
        for name in "quantize", "shape_floats", "fused":
            plain = dataclasses.replace(
                cls.cases[name], name=f"plain_{name}", folder=work / f"plain_{name}", is_plain=True
            )
            cls.cases[plain.name] = plain
        list(harness.check(list(cls.cases.values()), work))

    def test_every_model_gives_the_right_outputs(self) -> None:
        for case in self.cases.values():
            with self.subTest(case.name):
                self.assertEqual(case.verdict, "passed", case.detail)

    def test_every_operator_is_in_some_model(self) -> None:
        nodes = [node for case in self.cases.values() for node in onnx.load(case.model).graph.node]
        used = {f"{node.domain}.{node.op_type}".lstrip(".") for node in nodes if node.domain != "local"}
        self.assertEqual(set(harness.run(harness.TOOL, "--operators").stdout.split()), used)

    def test_only_axes_had_to_be_fixed_at_import(self) -> None:
        self.assertEqual([name for case in self.cases.values() for name in case.constants], ["axes"])

    def test_a_shape_chain_is_folded_into_named_dims(self) -> None:
        self.assertIn("to::reshape(x, {n, m, 2, 2})", (self.cases["shape_chains"].folder / "model.hpp").read_text())

    def packed(self, name: str) -> str:
        return (self.cases[name].folder / "packed.hpp").read_text()

    def test_each_loop_over_bags_is_one_op(self) -> None:
        self.assertEqual(self.packed("bag_loops").count("to::embedding_bag("), 2)
        self.assertNotIn("to::concat", self.packed("bag_loops"))

    def test_the_packed_form_folds_fuses_and_packs(self) -> None:
        for wanted in "to::gelu(x)", "to::attention(q, k, v, mask", "to::packed_tensor<float, 4, 6>":
            self.assertIn(wanted, self.packed("fused"))
        for folded in "batch_norm", "to::exp", "to::resize", "to::cumsum", "to::softmax":
            self.assertNotIn(folded, self.packed("fused"))

    def test_the_plain_form_keeps_the_models_own_weights(self) -> None:
        saved = {each.stem for each in (self.cases["fused"].folder / "weights").glob("*.npy")}
        self.assertEqual(saved, {"w", "scale", "shift", "mean", "variance", "m"})

    def test_repeated_layers_are_one_function(self) -> None:
        self.assertGreaterEqual(self.packed("layers").count("_calls.add("), 11)
        self.assertLessEqual(self.packed("layers").count("struct _part_"), 4)

    def test_the_program_refuses_bad_inputs(self) -> None:
        for name, inputs, message in [
            ("bounded_dims", {"a": noise(2, 9), "b": noise(2, 9)}, "1..8"),
            ("bounded_dims", {"a": noise(2, 3), "b": noise(2, 1)}, "axis 1 has extent 1, but must have 3"),
            ("embedding_bag", {"indices": whole(0, 1, 4), "offsets": whole(0, 1)}, "index 4"),
            ("reshape", self.cases["reshape"].samples[0].inputs | {"dims": whole(5, -1, 1)}, "does not divide"),
        ]:
            with self.subTest(message):
                done = harness.run_program(self.cases[name], inputs)
                self.assertEqual(done.returncode, 1)
                self.assertIn(message, done.stderr)
