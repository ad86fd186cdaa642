"""Times the example's language model with each type of weights, beside ONNX Runtime, and finds its perplexity.

./dev llm --measure [TYPE...]
"""

import ctypes
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from run import FORMATS, MODEL, WORK, build
from transformers import AutoModelForCausalLM, AutoTokenizer

TEXT = Path("/usr/share/common-licenses/GPL-3")
WINDOW, WINDOWS = 512, 4
CONTEXT = 128
PREFILLS = (16, 128)
ROUNDS, CALLS_PER_ROUND = 7, 2
VOCABULARY = 49152
F32_BYTES = 4 * 134_479_872  # the matrices, each of which a token reads once

Ids = NDArray[np.int64]


class Model:
    def __init__(self, weights: str, threads: int) -> None:
        flags = ("-shared", "-fPIC", "-fvisibility=hidden")
        self.library = ctypes.CDLL(str(build(Path(__file__).with_name("model.cpp"), weights, *flags)))
        self.library.load(hf_hub_download(MODEL, "model.safetensors").encode(), threads)

    def __call__(self, ids: Ids, past: int = 0, wanted: int = 1) -> NDArray[np.float32]:
        logits = np.empty((wanted, VOCABULARY), np.float32)
        self.library.forward(ids.ctypes, len(ids), past, wanted, logits.ctypes)
        return logits

    def perplexity(self, ids: Ids) -> float:
        windows = ids[: WINDOW * WINDOWS].reshape(WINDOWS, WINDOW)
        losses = [
            torch.nn.functional.cross_entropy(torch.from_numpy(self(each, 0, WINDOW)[:-1]), torch.from_numpy(each[1:]))
            for each in windows
        ]
        return float(torch.stack(losses).mean().exp())


def exported() -> Path:
    """PyTorch's model as ONNX. As ours does, it gives the logits after the last token only."""
    path = WORK / "model.onnx"
    if not path.exists():
        model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32, attn_implementation="eager")
        whole = model.forward

        def forward(ids: torch.Tensor) -> torch.Tensor:
            places = torch.arange(ids.shape[1])
            mask = torch.where(places[None] <= places[:, None], 0.0, -1e30)[None, None]
            return whole(ids, attention_mask=mask, use_cache=False, logits_to_keep=1).logits

        model.forward = forward
        with warnings.catch_warnings(action="ignore"):
            example = (torch.ones(1, 8, dtype=torch.int64),)
            torch.onnx.export(model, example, path, input_names=["ids"], dynamic_axes={"ids": {1: "n"}}, dynamo=False)
    return path


def timed(calls: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Median seconds. The calls take turns, and each round starts with one that is not timed."""
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            time.sleep(0.05)  # the others' threads stop spinning
            call()
            for _ in range(CALLS_PER_ROUND):
                start = time.perf_counter()
                call()
                seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(each) for name, each in seconds.items()}


def report(formats: list[str], threads: int, ids: Ids) -> None:
    models = {each: Model(each, threads) for each in formats}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    peer = onnxruntime.InferenceSession(exported(), options)
    memory = np.ones(F32_BYTES // 4, np.float32)
    read = partial(models["f32"].library.read_all, memory.ctypes, ctypes.c_int64(memory.size), threads)

    columns = []
    for count in PREFILLS:
        peer_call = partial(peer.run, None, {"ids": ids[None, :count]})
        np.testing.assert_allclose(models["f32"](ids[:count]), peer_call()[0][0], atol=1e-3)
        columns.append(timed({"peer": peer_call} | {name: partial(each, ids[:count]) for name, each in models.items()}))
    token = ids[CONTEXT : CONTEXT + 1]
    decoding = timed({"read": read} | {name: partial(each, token, CONTEXT) for name, each in models.items()})

    print(f"\n{threads} thread(s). Prefill is in ms, and then as ONNX Runtime's f32 time over that.\n")
    print("| Weights | Tokens a second | Over f32 |", *(f"Prefill of {count} |" for count in PREFILLS))
    print("|---" * (3 + len(PREFILLS)) + "|")
    for name in models:
        prefills = (f"{each[name] * 1e3:.1f}, {each['peer'] / each[name]:.2f} |" for each in columns)
        speed = f"{1 / decoding[name]:.1f} | {decoding['f32'] / decoding[name]:.2f}"
        print(f"| {name} | {speed} |", *prefills)
    print(
        f"\nf32 decoding reads its weights at {F32_BYTES / decoding['f32'] / 1e9:.1f} GB/s, which is"
        f" {decoding['read'] / decoding['f32']:.0%} of what a loop that only reads gets.",
        flush=True,
    )


def main() -> None:
    ids = np.array(AutoTokenizer.from_pretrained(MODEL).encode(TEXT.read_text()), np.int64)
    formats = list(dict.fromkeys(["f32", *(sys.argv[1:] or FORMATS)]))
    for threads in (1, 2):
        report(formats, threads, ids)
    print("\nPerplexity:", ", ".join(f"{each} {Model(each, 2).perplexity(ids):.2f}" for each in formats))


if __name__ == "__main__":
    main()
