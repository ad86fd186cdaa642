"""Bad models and bad options get a clear error, and nothing is written."""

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

    def imported(self, model: onnx.ModelProto) -> None:
        self.path.write_bytes(model.SerializeToString())
        done = harness.run(harness.TOOL, self.path, "--output", self.out)
        self.assertEqual(done.returncode, 0, done.stderr)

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

    def test_an_opset_from_the_future(self) -> None:
        self.refused(make_model(99, "float[2] x", "y = Relu(x)"), "newest opset")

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

    def test_names_cannot_leave_the_output_folder_or_collide(self) -> None:
        names = ["../../up", str(self.work / "absolute"), "Up", "up"]
        model = make_model(13, "float[2] x", "y = Sum(x)", {name: noise(2) for name in names})
        model.graph.node[0].input.extend(names)
        self.imported(model)
        written = [each for each in self.work.rglob("*") if each.is_file() and each != self.path]
        self.assertEqual({each.parent for each in written}, {self.out, self.out / "weights"})
        self.assertEqual(len({each.name.lower() for each in written}), len(names) + 1)
