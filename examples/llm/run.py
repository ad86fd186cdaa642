"""Generates text with SmolLM2-135M-Instruct, and checks the f32 model against PyTorch.

./dev llm [--weights TYPE] [--threads N] [--tokens N] [--top-k K] [PROMPT]
"""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from transformers import AutoModelForCausalLM, AutoTokenizer

ROOT = Path(__file__).resolve().parents[2]
WORK = ROOT / "build/llm"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FORMATS = ("f32", "bf16", "int8", "int4", "int8_rounded", "int4_rounded")
TOLERANCE = 1e-4
GREEDY_TOKENS = 48


def build(source: Path, weights: str, *flags: str) -> Path:
    """Compiles for one type of weights, unless nothing that it is made from has changed."""
    target = WORK / f"{source.stem}_{weights}"
    inputs = [source, *(ROOT / "examples/llm").glob("*.hpp"), *(ROOT / "include").rglob("*.hpp")]
    if not target.exists() or target.stat().st_mtime < max(each.stat().st_mtime for each in inputs):
        print(f"Compiling {source.name} for {weights}", file=sys.stderr)
        WORK.mkdir(parents=True, exist_ok=True)
        command = shlex.split(f"{os.environ.get('CXX', 'g++')} {os.environ.get('CXXFLAGS', '-O2 -march=native')}")
        command += ["-std=c++20", "-fopenmp", f"-I{ROOT}/include", f"-I{ROOT}/examples", f"-DWEIGHTS={weights}", *flags]
        subprocess.run([*command, source, "-o", target], check=True)
    return target


def generate(weights: str, prompt: list[int], threads: int, tokens: int, top_k: int) -> list[int]:
    """Also leaves the logits after the prompt in logits.npy."""
    program = build(Path(__file__).with_name("generate.cpp"), weights)
    files = [hf_hub_download(MODEL, "model.safetensors"), WORK / "logits.npy"]
    done = subprocess.run(
        [program, *files, *map(str, [threads, tokens, top_k, *prompt])], stdout=subprocess.PIPE, check=False
    )
    if done.returncode != 0:
        sys.exit(done.returncode)
    return [int(line) for line in done.stdout.split()]


def matches_pytorch(prompt: list[int], threads: int) -> bool:
    ours = generate("f32", prompt, threads, GREEDY_TOKENS, 1)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    with torch.no_grad():
        logits = model(torch.tensor([prompt])).logits[0, -1].numpy()
        greedy = model.generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=GREEDY_TOKENS)
    difference = float(np.abs(np.load(WORK / "logits.npy")[0] - logits).max())
    same = bool(ours == greedy[0, len(prompt) :].tolist())
    print(f"In f32, the logits differ from PyTorch's by at most {difference:.1e}, where {TOLERANCE:.0e} is allowed.")
    print(f"The {len(ours)} greedy tokens {'are the same' if same else 'DIFFER'}.")
    return same and difference <= TOLERANCE


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev llm", description=__doc__.splitlines()[0])
    parser.add_argument("prompt", nargs="?", default="Why is the sky blue?")
    parser.add_argument("--weights", choices=FORMATS, default="f32", help="_rounded also quantises the activations")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--tokens", type=int, default=128)
    parser.add_argument("--top-k", type=int, default=40)
    options = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    text = tokenizer.apply_chat_template(
        [{"role": "user", "content": options.prompt}], add_generation_prompt=True, tokenize=False
    )
    prompt = tokenizer.encode(text)
    answer = generate(options.weights, prompt, options.threads, options.tokens, options.top_k)
    print(f"\n{tokenizer.decode(answer, skip_special_tokens=True)}\n", flush=True)
    return 0 if matches_pytorch(prompt, options.threads) else 1


if __name__ == "__main__":
    sys.exit(main())
