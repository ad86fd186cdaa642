"""tensorops_import_onnx, in a user's project."""

import subprocess
import tempfile
import unittest
from pathlib import Path

import harness
import numpy as np
import onnx
from models import make_model, whole


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


class BuildStep(unittest.TestCase):
    def test_a_model_is_imported_by_the_build_and_again_when_it_changes(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            work = Path(folder)
            body = "scaled = Mul(x, w)\n y = ReduceSum(scaled, axes)"
            model = make_model(13, "float[rows, 2] x, int64[1] axes", body, {"w": np.array([2, 5], np.float32)})
            onnx.save(model, work / "model.onnx")
            harness.save(work / "axes.npy", whole(0))
            output_of("cmake", "--install", Path(harness.TOOL).parent, "--prefix", work / "prefix")
            settings = [f"-DCMAKE_PREFIX_PATH={work / 'prefix'}", f"-DMODELS={work}", "-DCMAKE_CXX_FLAGS="]
            output_of("cmake", "-GNinja", "-S", Path(__file__).parent / "consumer", "-B", work / "build", *settings)
            output_of("cmake", "--build", work / "build")
            for processor in ([], ["qemu-x86_64", "-cpu", "Nehalem"]):
                self.assertEqual(output_of(*processor, work / "build/consumer"), "6 15\n6 15\n")
                self.assertIn("extent 9", output_of(*processor, work / "build/consumer", "too many"))

            self.assertNotIn("Importing", output_of("cmake", "--build", work / "build"))
            harness.save(work / "axes.npy", whole(-2))
            self.assertIn("Importing", output_of("cmake", "--build", work / "build", "--", "-n"))
