"""Bad models and bad options get a clear error, and nothing is written."""

import itertools
import shutil
import tempfile
import unittest
from pathlib import Path

import harness
import numpy as np
import onnx
from models import make_model, noise, whole
from parser_cases import SPECS


class Refusals(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.work = Path(folder.name)
        self.path = self.work / "models/model.onnx"
        self.path.parent.mkdir()
        self.out = self.work / "out"

    def refused(self, model: onnx.ModelProto | bytes, *messages: str, options: tuple[str, ...] = ()) -> None:
        self.path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        done = harness.run(harness.TOOL, self.path, "--output", self.out, *options)
        self.assertIn(done.returncode, (1, 2), done.stderr)
        for message in messages:
            self.assertIn(message, done.stderr)
        self.assertFalse(self.out.exists())

    def imported(self, model: onnx.ModelProto, *options: str) -> str:
        self.path.write_bytes(model.SerializeToString())
        done = harness.run(harness.TOOL, self.path, "--output", self.out, *options, timeout=120)
        self.assertEqual(done.returncode, 0, done.stderr)
        return (self.out / "model.hpp").read_text()

    def test_all_unsupported_nodes_are_listed_at_once(self) -> None:
        body = """a = NonZero(x)
            b = Relu(a)
            c = ATen<operator = "grid_sampler">(b)
            d = ATen<operator = "embedding_bag", mode = 3>(c, c, c)
            e = Cast<to = 8>(d)
            f = Relu<leak = 1>(x)
            y = com.example.Relu(e)"""
        model = make_model(13, "float[2] x", body)
        model.graph.node[0].name = "first"
        self.refused(
            model,
            "6 problem(s)",
            "node 'first' (NonZero, opset 13)",
            "'grid_sampler'",
            "mode 3",
            "STRING",
            "attribute 'leak'",
            "com.example.Relu",
        )

    def test_a_graph_that_cannot_be_evaluated(self) -> None:
        for body, message in [
            ("y = Relu(b)\n a = Add(x, b)\n b = Relu(a)", "a cycle through the node of"),
            ("y = Add(x, ghost)", "'ghost', which is missing"),
            ("a = Relu(x)\n a = Abs(x)\n y = Neg(a)", "'a' is defined twice"),
            ("y = Add(x)", "input 1 is missing"),
            ("y = Relu(x, x)", "input 1 is not supported"),
            ("y = MatMul(x, x)", "the inner extents 3 and 2 differ"),
            ("y = Softmax<axis = 2>(x)", "axis 2 does not exist"),
            ("y = Softmax<axis = 1.0>(x)", "axis has the wrong type"),
            ("y, y2 = Split<axis = 1>(x)", "has extent 3, but must have 2"),
        ]:
            with self.subTest(body):
                self.refused(make_model(13, "float[2, 3] x", body), message)

    def test_control_flow_that_import_cannot_decide(self) -> None:
        branch = "If<then_branch = a () => (z) { z = Relu(x) }, else_branch = b () => (z) { z = Abs(x) }>(c)"
        stored = {"one": whole(1)}
        by_shape = make_model(17, "float[n] x", f"s = Shape(x)\n c = Equal(s, one)\n y = {branch}", stored)
        self.refused(by_shape, "fix it with --dim 'n'=N")
        self.refused(make_model(17, "float[n] x, bool c", f"y = {branch}"), "--constant 'c'=FILE.npy")
        loop = "y = Loop<body = g (int64 i, bool go) => (bool on, z) { on = Identity(go) z = Relu(x) }>(one, c)"
        self.refused(make_model(17, "float[n] x, bool c", loop, stored), "EmbeddingBag")
        endless = '<domain: "local", opset_import: ["local" : 1]> f (a) => (b) { b = local.f(a) }'
        self.refused(make_model(17, "float[2] x", "y = local.f(x)", functions=endless), "a function calls itself")
        self.assertIn("to::relu(x)", self.imported(by_shape, "--dim", "n=1"))

    def test_a_shape_that_only_a_fixed_dim_decides(self) -> None:
        body = """s = Shape(x)
            count = Cast<to = 1>(s)
            root = Sqrt(count)
            side = Cast<to = 7>(root)
            dims = Concat<axis = 0>(side, side)
            y = Reshape(x, dims)"""
        model = make_model(17, "float[n] x", body)
        self.refused(model, "--dim")
        self.assertIn("to::reshape(x, {3, 3})", self.imported(model, "--dim", "n=9"))

    def test_an_opset_from_the_future(self) -> None:
        self.refused(make_model(99, "float[2] x", "y = Relu(x)"), "newest opset")

    def test_what_an_old_opset_means_otherwise(self) -> None:
        stored = {"row": noise(4), "plane": noise(3, 4), "channels": noise(3), "one": whole(1)}
        for opset, body, message in [
            (6, "y = PRelu(x, row)", "(PRelu, opset 6)"),
            (6, "y = PRelu(x, plane)", "a slope of rank 2 has no meaning at rank 4"),
            (6, "y = Add<broadcast = 1, axis = 3>(x, plane)", "too many axes to start at axis 3"),
            (6, "y = Pow<broadcast = 1, axis = 1>(x, row)", "(Pow, opset 6)"),
            (7, "y = Add<broadcast = 1>(x, row)", "attribute 'broadcast'"),
            (7, "y = BatchNormalization<spatial = 0>(x, channels, channels, channels, channels)", "spatial=0"),
            (1, "y = Upsample<height_scale = 2.0, width_scale = 2.0>(x)", "only from opset 7"),
            (1, "y = Tile(x, one, one)", "(Tile, opset 1)"),
            (1, "y = Pad<paddings = [0, 0, 0, 0, 0, 0, 1, 1]>(x)", "(Pad, opset 1)"),
        ]:
            with self.subTest(body):
                shutil.rmtree(self.out, ignore_errors=True)
                self.refused(make_model(opset, "float[2, 3, 3, 4] x", body, stored), message)

    def test_the_first_opset_has_its_own_attributes_and_defaults(self) -> None:
        body = """y_selu = Selu(x)
            y_clip = Clip<min = 0.0>(x)
            y_joined = Concat(x, x)
            y_gemm = Gemm<broadcast = 1, transA = 1>(x, x, b)
            y_kept = Dropout<is_test = 1>(x)
            y_norm = BatchNormalization<is_test = 1>(x, b, b, b, b)"""
        header = self.imported(make_model(1, "float[2, 3] x", body, {"b": noise(3)}))
        for text in "1.6732f, 1.0507f", "infinity()", "f32[2, 6]", "+ b;", "y_kept = x;", "batch_norm(x, b, b, b, b,":
            self.assertIn(text, header)

    def test_an_option_fixes_unknown_dims_together_but_a_constant_does_not(self) -> None:
        model = make_model(13, "float[None, None] x, int64[None] axes", "y = ReduceSum(x, axes)")
        constant = ("--constant", f"axes={harness.save(self.work / 'axes.npy', whole(1))}")
        self.assertIn("input_0 = to::tensor<float, to::dyn, to::dyn>", self.imported(model, *constant))
        self.assertIn("input_0 = to::tensor<float, 1, 1>", self.imported(model, *constant, "--dim", "None=1"))

    def test_a_corrupt_file(self) -> None:
        model = make_model(13, "float[2] x", "y = Add(x, w)", {"w": noise(2)})
        for data in b"", b"not a model", model.SerializeToString()[:40]:
            self.refused(data, "corrupt")
        model.graph.initializer[0].dims[0] = 2**40
        self.refused(model, "'w': it has 8 bytes of data")

    def test_damaged_models_never_crash_the_importer(self) -> None:
        random = np.random.default_rng(1)
        for name, spec in SPECS.items():
            intact = make_model(spec.opset, spec.inputs, spec.body, spec.stored).SerializeToString()
            for _ in range(20):
                data = bytearray(intact)
                data[random.integers(len(data))] = random.choice([0, 1, 2, 7, 127])
                self.path.write_bytes(data)
                self.assertIn(harness.run(harness.TOOL, self.path, "--output", self.out).returncode, (0, 1), name)

    def test_bad_options(self) -> None:
        model = make_model(13, "float[n, 3] x, int64[1] axes", "y = ReduceSum(x, axes)")
        pair = harness.save(self.work / "pair.npy", whole(0, 1))
        real = harness.save(self.work / "real.npy", noise(1))
        for options, message in [
            ((), "--constant 'axes'=FILE.npy"),
            (("--dim", "m=2"), "the model has 'n'"),
            (("--dim", "n=5:2"), "above its maximum"),
            (("--dim", "n=-1"), "not an extent"),
            (("--constant", f"axes={pair}"), "does not fit"),
            (("--constant", f"axes={real}"), "the file holds f32"),
            (("--constant", f"other={pair}"), "no input of that name"),
            (("--namespace", "a{"), "not a usable name"),
            (("--fast",), "unknown option"),
        ]:
            with self.subTest(options):
                self.refused(model, message, options=options)

    def external(self, location: str, offset: int = 0) -> onnx.ModelProto:
        model = make_model(13, "float[2] x", "y = Add(x, w)", {"w": noise(2)})
        onnx.external_data_helper.set_external_data(model.graph.initializer[0], location, offset)
        model.graph.initializer[0].ClearField("raw_data")
        return model

    def test_external_weights_are_read_only_from_the_folder_of_the_model(self) -> None:
        data = np.array([1, 2, 3], np.float32).tobytes()
        (self.work / "models.bin").write_bytes(data)
        (self.path.parent / "link.bin").symlink_to(self.work / "models.bin")
        (self.path.parent / "inside.bin").write_bytes(data)
        for location in "../models.bin", str(self.work / "models.bin"), "link.bin":
            self.refused(self.external(location), "outside the model's folder")
        self.refused(self.external("absent.bin"), "is missing")
        self.refused(self.external("inside.bin", 8), "too few")
        self.imported(self.external("inside.bin", 4))
        self.assertEqual(np.load(self.out / "weights/w.npy").tolist(), [2, 3])

    def test_a_model_and_its_weights_may_both_be_links_into_a_cache(self) -> None:
        data = np.array([1, 2], np.float32).tobytes()
        (self.work / "blobs").mkdir()
        (self.work / "blobs/b2").write_bytes(data)
        (self.work / "blobs.bin").write_bytes(data)
        (self.work / "blobs/b3").symlink_to("../blobs.bin")
        for name, target in ("model.onnx", "b1"), ("data.bin", "b2"), ("onward.bin", "b3"):
            (self.path.parent / name).symlink_to(f"../blobs/{target}")
        for location in "onward.bin", "../blobs/b2", "../blobs.bin", str(self.work / "blobs/b2"):
            self.refused(self.external(location), "outside the model's folder")
        self.imported(self.external("data.bin"))
        self.assertEqual(np.load(self.out / "weights/w.npy").tolist(), [1, 2])

    def test_many_names_without_a_plain_letter_are_numbered_in_turn(self) -> None:
        """A search from the first number for each name would take ten minutes, not a second."""
        names = ["x", *(chr(0x20000 + i) for i in range(30_000)), "y"]
        model = make_model(13, "float[2] x", "y = Identity(x)")
        del model.graph.node[:]
        model.graph.node.extend(onnx.helper.make_node("Identity", [a], [b]) for a, b in itertools.pairwise(names))
        self.assertIn("const auto y = t_30000;", self.imported(model))

    def test_names_cannot_leave_the_output_folder_or_collide(self) -> None:
        names = ["../../up", str(self.work / "absolute"), "Up", "up"]
        model = make_model(13, "float[2] x", "y = Sum(x)", {name: noise(2) for name in names})
        model.graph.node[0].input.extend(names)
        self.imported(model)
        written = [each for each in self.work.rglob("*") if each.is_file() and each != self.path]
        self.assertEqual({each.parent for each in written}, {self.out, self.out / "weights"})
        self.assertEqual(len({each.name.lower() for each in written}), len(names) + 2)
