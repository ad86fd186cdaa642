"""Imports all-MiniLM-L6-v2, checks it against ONNX Runtime on real sentences, and times both on one thread.

./dev minilm [--keep DIR]
"""

import argparse
import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

ROOT = Path(__file__).resolve().parents[2]
TOOL = os.environ.get("TENSOROPS_ONNX", str(ROOT / "build/onnx/tensorops-onnx"))
COMPILE = [*shlex.split(os.environ.get("CXX", "g++")), "-std=c++20", f"-I{ROOT / 'include'}"]
FLAGS = shlex.split(os.environ.get("CXXFLAGS", "-O2 -march=native"))
MODEL = "Xenova/all-MiniLM-L6-v2"
TOLERANCE = 1e-4
LENGTHS = (16, 128)
ROUNDS = 15
CALLS_PER_ROUND = 10

SENTENCES = [
    "Why does my bread dough not rise?",
    "The Moon pulls the oceans into two bulges, so most coasts see two tides a day.",
    "A loop that reads each byte once waits for memory, however fast its arithmetic.",
    "Bake the crème brûlée at 150 °C in a water bath, chill it, and burn the sugar at the end.",
    "Hello",
]

Feed = dict[str, NDArray[np.int64]]


def tokenized(tokenizer: Tokenizer, texts: list[str], longest: int) -> Feed:
    tokenizer.no_padding()
    tokenizer.enable_truncation(longest)
    rows = [tokenizer.encode(text).ids for text in texts]
    ids = np.zeros((len(rows), max(map(len, rows))), np.int64)
    for i, row in enumerate(rows):
        ids[i, : len(row)] = row
    return {"input_ids": ids, "attention_mask": (ids != 0).astype(np.int64), "token_type_ids": np.zeros_like(ids)}


def build(model: str, work: Path) -> None:
    subprocess.run([TOOL, model, "--output", work], check=True)
    start = time.perf_counter()
    subprocess.run([*COMPILE, *FLAGS, f"-I{work}", ROOT / "bench/minilm/timer.cpp", "-o", work / "timer"], check=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"Compiled in {time.perf_counter() - start:.0f} s ({peak.ru_utime + peak.ru_stime:.0f} s of CPU)"
        f" and {peak.ru_maxrss / 2**20:.2f} GiB"
    )


class Imported:
    """The compiled model, prepared for one input and waiting in its own process."""

    def __init__(self, work: Path, feed: Feed) -> None:
        for name, x in feed.items():
            np.save(work / f"{name}.npy", x)
        self.process = subprocess.Popen([work / "timer", work], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.seconds()
        self.output = np.load(work / "output.npy")

    def seconds(self) -> float:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(b"\n")
        self.process.stdin.flush()
        return float(self.process.stdout.readline())


def session_seconds(session: onnxruntime.InferenceSession, feed: Feed) -> float:
    start = time.perf_counter()
    session.run(None, feed)
    return time.perf_counter() - start


def compare(work: Path, session: onnxruntime.InferenceSession, feed: Feed, timed: bool) -> float:
    imported = Imported(work, feed)
    error = float(np.max(np.abs(imported.output - session.run(None, feed)[0])))
    print(f"{' x '.join(map(str, feed['input_ids'].shape)):>8} tokens: largest difference {error:.1e}", end="")
    if timed:
        ours, theirs = [], []
        for _ in range(ROUNDS):
            ours += [imported.seconds() for _ in range(CALLS_PER_ROUND)]
            theirs += [session_seconds(session, feed) for _ in range(CALLS_PER_ROUND)]
        for name, times in ("tensorops", ours), (f"ONNX Runtime {onnxruntime.__version__}", theirs):
            print(f"; {name} median {statistics.median(times) * 1e3:.2f} ms, best {min(times) * 1e3:.2f}", end="")
    print(flush=True)
    imported.process.communicate()
    return error


def main() -> int:
    options = argparse.ArgumentParser(prog="./dev minilm", description=__doc__)
    options.add_argument("--keep", type=Path, metavar="DIR", help="build in DIR, and leave the program there")
    options.add_argument("--built", action="store_true", help="use the program that is already in DIR")
    given = options.parse_args()
    model = hf_hub_download(MODEL, "onnx/model.onnx")
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = settings.inter_op_num_threads = 1
    with tempfile.TemporaryDirectory() as temporary:
        work = (given.keep or Path(temporary)).resolve()
        if not given.built:
            build(model, work)
        session = onnxruntime.InferenceSession(model, settings)
        errors = [compare(work, session, tokenized(tokenizer, SENTENCES, 512), timed=False)]
        errors += [compare(work, session, tokenized(tokenizer, [" ".join(SENTENCES * 3)], n), True) for n in LENGTHS]
    return 0 if all(error <= TOLERANCE for error in errors) else 1


if __name__ == "__main__":
    sys.exit(main())
