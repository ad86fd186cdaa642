"""Imports published models unchanged, checks them against ONNX Runtime, and times both on one thread."""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
from exports import MODELS, WORK, Feed

ROOT = Path(__file__).resolve().parents[2]
TOOL = os.environ.get("TENSOROPS_ONNX", str(ROOT / "build/onnx/tensorops-onnx"))
COMPILE = [*shlex.split(os.environ.get("CXX", "g++")), "-std=c++20", f"-I{ROOT / 'include'}"]
FLAGS = shlex.split(os.environ.get("CXXFLAGS", "-O2 -march=native"))
ROUNDS = 9
SECONDS_PER_ROUND = 0.1


def build(model: Path, work: Path, inputs: int) -> str:
    """Gives the compiler's time and memory, as cells of the table."""
    subprocess.run([TOOL, model, "--output", work], check=True)
    types = ",".join(f"input_{i}" for i in range(inputs))
    source = Path(__file__).with_name("timer.cpp")
    command = [*COMPILE, *FLAGS, f"-I{work}", f"-DMODEL_INPUTS={types}", str(source), "-o", str(work / "timer")]
    start = time.perf_counter()
    # A process starts with its parent's peak memory, so a small one stands between.
    peak = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); print(r.getrusage(-1).ru_maxrss)"
    )
    kibibytes = int(subprocess.run([sys.executable, "-c", peak, *command], check=True, stdout=subprocess.PIPE).stdout)
    return f"{time.perf_counter() - start:.0f} s | {kibibytes / 2**20:.2f} GiB"


class Imported:
    """The compiled model, prepared for one input and waiting in its own process."""

    def __init__(self, work: Path, inputs: list[np.ndarray]) -> None:
        self.work = work
        for each in "in", "out":
            (work / each).mkdir(exist_ok=True)
        for i, x in enumerate(inputs):
            np.save(work / f"in/{i}.npy", x)
        command = [work / "timer", work / "weights", work]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.seconds()

    def output(self, i: int) -> np.ndarray:
        x: np.ndarray = np.load(self.work / f"out/{i}.npy")
        return x

    def seconds(self) -> float:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(b"\n")
        self.process.stdin.flush()
        return float(self.process.stdout.readline())


def medians(*calls: Callable[[], float]) -> list[float]:
    """The calls take turns, and each round starts with one that is not counted."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(ROUNDS):
        for call, own in zip(calls, times, strict=True):
            count = int(SECONDS_PER_ROUND / call()) + 1
            own += [call() for _ in range(count)]
    return [statistics.median(each) for each in times]


def compare(work: Path, session: onnxruntime.InferenceSession, feed: Feed) -> tuple[float, float, float]:
    """The largest difference over the largest magnitude in its output, our seconds, and ONNX Runtime's."""

    def peer_seconds() -> float:
        start = time.perf_counter()
        session.run(None, feed)
        return time.perf_counter() - start

    imported = Imported(work, [feed[each.name] for each in session.get_inputs()])
    errors = []
    for i, wanted in enumerate(session.run(None, feed)):
        got = imported.output(i)
        errors.append(np.abs(got - wanted).max() / np.abs(wanted).max() if got.shape == wanted.shape else np.inf)
    ours, theirs = medians(imported.seconds, peer_seconds)
    imported.process.communicate()
    return float(np.max(errors)), ours, theirs


def main() -> int:
    options = argparse.ArgumentParser(prog="./dev models", description=__doc__)
    options.add_argument("names", nargs="*", metavar="MODEL", help=f"of {', '.join(MODELS)} (default: all)")
    options.add_argument("--keep", type=Path, default=WORK, metavar="DIR", help="build in DIR")
    options.add_argument("--built", action="store_true", help="use the programs that are already there")
    given = options.parse_args()
    if unknown := set(given.names) - MODELS.keys():
        options.error(f"there is no model {', '.join(sorted(unknown))}")
    files = {name: MODELS[name].file() for name in given.names or MODELS}
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = settings.inter_op_num_threads = 1

    print(
        f"| Model | Compile | Memory | Input | Difference | ms | ONNX Runtime {onnxruntime.__version__}, ms | Speed |"
    )
    print("|---" * 8 + "|")
    speeds, matches = [], True
    for name, file in files.items():
        work = given.keep.resolve() / name
        feeds = MODELS[name].feeds()
        cells = f"{name} | " + (" | " if given.built else build(file, work, len(next(iter(feeds.values())))))
        session = onnxruntime.InferenceSession(file, settings)
        ratios = []
        for label, feed in feeds.items():
            error, ours, theirs = compare(work, session, feed)
            matches = matches and error <= MODELS[name].tolerance
            ratios.append(theirs / ours)
            print(
                f"| {cells} | {label} | {error:.1e} | {ours * 1e3:.1f} | {theirs * 1e3:.1f} | {ratios[-1]:.2f} |",
                flush=True,
            )
            cells = " | | "
        speeds.append(statistics.geometric_mean(ratios))
    print(
        f"\nGeometric mean of the models' speeds: {statistics.geometric_mean(speeds):.2f}. Lowest: {min(speeds):.2f}."
    )
    if not matches:
        print("An output differs from ONNX Runtime's by more than its model's tolerance.", file=sys.stderr)
    return 0 if matches else 1


if __name__ == "__main__":
    sys.exit(main())
