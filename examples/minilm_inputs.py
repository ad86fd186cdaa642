"""Runs the demo on all-MiniLM-L6-v2's word embeddings and real tokenised text, and compares it with PyTorch.

pip install torch numpy huggingface_hub safetensors 'tokenizers<1'
python examples/minilm_inputs.py FOLDER
"""

import argparse
import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch.nn import functional

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TOLERANCE = 1e-5

# As in demo.cpp.
TITLE_WEIGHT = 0.6
BODY_WEIGHT = 0.4
SHARPNESS = 20

QUERY = "why does my bread dough not rise"
DOCUMENTS = [
    ("Fixing a flat bicycle tyre", "Lever the tyre off the rim, find the hole in the tube, then roughen and patch it."),
    ("Keeping a sourdough starter", "Feed it flour and water daily. A lively starter doubles in size within hours."),
    ("When a loaf stays flat", "Dough will not rise if the yeast is old, the water too hot or the kitchen too cold."),
    ("Why the sea rises and falls", "The Moon pulls the oceans into two bulges, so most coasts see two tides a day."),
    ("Caches and memory bandwidth", "A loop that reads each byte once waits for memory, however fast its arithmetic."),
    ("Pruning apple trees", "In late winter, cut out dead and crossing branches so that light reaches the middle."),
    ("Interest rates and mortgages", "When the central bank raises its rate, variable monthly payments soon follow."),
    ("Crème brûlée at home", "Bake the custard at 150 °C in a water bath, chill it, and burn the sugar at the end."),
    ("Training for a first marathon", "Add distance slowly, keep most runs easy, and rest in the last two weeks."),
    ("Reading a weather map", "Isobars that lie close together mean strong wind, and a cold front brings showers."),
    ("Tuning a guitar by ear", "Match each open string to the fifth fret of the one below, except for the B string."),
    ("A note with no body", ""),
]


def tokenise(tokenizer: Tokenizer, texts: list[str]) -> tuple[torch.Tensor, torch.Tensor]:
    """The token ids of all the texts, end to end, and where each text starts."""
    ids = [tokenizer.encode(text, add_special_tokens=False).ids for text in texts]
    offsets = [0, *itertools.accumulate(len(text) for text in ids[:-1])]
    return torch.tensor(list(itertools.chain(*ids)), dtype=torch.int64), torch.tensor(offsets)


def make_inputs(query: str) -> dict[str, torch.Tensor]:
    """The demo's inputs, in the order of its arguments."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    inputs = {"table": load_file(hf_hub_download(MODEL, "model.safetensors"))["embeddings.word_embeddings.weight"]}
    inputs["titles"], inputs["title_offsets"] = tokenise(tokenizer, [title for title, _ in DOCUMENTS])
    inputs["bodies"], inputs["body_offsets"] = tokenise(tokenizer, [body for _, body in DOCUMENTS])
    inputs["query"], _ = tokenise(tokenizer, [query])
    return inputs


def rank_with_pytorch(inputs: dict[str, torch.Tensor]) -> torch.Tensor:
    def embed(tokens: torch.Tensor, offsets: torch.Tensor) -> torch.Tensor:
        return functional.embedding_bag(tokens, inputs["table"], offsets, mode="mean")

    titles = embed(inputs["titles"], inputs["title_offsets"])
    bodies = embed(inputs["bodies"], inputs["body_offsets"])
    documents = functional.normalize(TITLE_WEIGHT * titles + BODY_WEIGHT * bodies)
    query = functional.normalize(embed(inputs["query"], torch.tensor([0])))
    return torch.softmax(SHARPNESS * (documents @ query[0]), 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where the .npy files are written")
    parser.add_argument("--query", default=QUERY)
    parser.add_argument("--demo", type=Path, help="a demo program that is already built, in place of ./dev demo")
    arguments = parser.parse_args()

    inputs = make_inputs(arguments.query)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    paths = [arguments.folder / f"{name}.npy" for name in inputs]
    for path, tensor in zip(paths, inputs.values(), strict=True):
        np.save(path, tensor.numpy())
    expected = rank_with_pytorch(inputs).numpy()
    np.save(arguments.folder / "pytorch_scores.npy", expected)

    demo: list[str | Path] = (
        [arguments.demo.resolve()] if arguments.demo else [Path(__file__).resolve().parents[1] / "dev", "demo"]
    )
    scores_path = arguments.folder / "scores.npy"
    if subprocess.run([*demo, *paths, "--save", scores_path], check=False).returncode != 0:
        sys.exit("The demo failed.")
    scores = np.load(scores_path)

    print(f"\nQuery: {arguments.query}\n{'tensorops':>10} {'PyTorch':>10}")
    for i in np.argsort(-scores):
        print(f"{scores[i]:10.6f} {expected[i]:10.6f}  {DOCUMENTS[i][0]}")
    error = np.max(np.abs(scores - expected) / expected)
    print(f"Largest relative difference from PyTorch {torch.__version__}: {error:.1e}")
    if not error <= TOLERANCE:
        sys.exit(f"That is more than {TOLERANCE}.")


if __name__ == "__main__":
    main()
