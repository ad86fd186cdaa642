"""The models that ./dev models measures, as their makers publish them or as PyTorch exports them, with inputs."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

WORK = Path(__file__).resolve().parents[2] / "build/models"
MINILM = "Xenova/all-MiniLM-L6-v2"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXT = Path("/usr/share/common-licenses/GPL-3")

Feed = dict[str, NDArray[Any]]


@dataclass
class Model:
    file: Callable[[], Path]
    feeds: Callable[[], dict[str, Feed]]  # by what the table calls them
    tolerance: float = 1e-4  # of the largest magnitude in an output


def exported(name: str, make: Callable[[], Any], example: Feed, outputs: list[str], axes: dict[str, Any]) -> Path:
    path = WORK / f"{name}.onnx"
    if not path.exists():
        import torch

        WORK.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            torch.onnx.export(
                make().eval(),
                tuple(map(torch.from_numpy, example.values())),
                partial,
                input_names=list(example),
                output_names=outputs,
                dynamic_axes=axes,
                opset_version=17,
                dynamo=False,
            )
        partial.rename(path)
    return path


def with_forward(model: Any, forward: Callable[..., Any]) -> Any:  # noqa: ANN401
    """A module with the weights of `model`, and plain tensors for arguments and results."""
    import torch

    module = torch.nn.Module()
    module.model = model
    module.forward = forward
    return module


def noise(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def tokens(repository: str, count: int) -> NDArray[np.int64]:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(count)
    return np.array([tokenizer.encode(TEXT.read_text()).ids], np.int64)


def image() -> Feed:
    return {"pixels": noise(1, 3, 224, 224)}


def spectrogram() -> Feed:
    return {"features": noise(1, 80, 3000)}


def resnet() -> Path:
    def make() -> Any:  # noqa: ANN401
        import timm

        return timm.create_model("resnet18.a1_in1k", pretrained=True)

    return exported("resnet", make, image(), ["logits"], {"pixels": {0: "batch"}})


def encoder(name: str, repository: str, example: Feed) -> Path:
    def make() -> Any:  # noqa: ANN401
        from transformers import AutoModel

        model = AutoModel.from_pretrained(repository)
        model = getattr(model, "encoder", model) if model.config.is_encoder_decoder else model
        return with_forward(model, lambda x: model(x).last_hidden_state)

    return exported(name, make, example, ["hidden"], {each: {0: "batch"} for each in example})


def sentences() -> dict[str, Feed]:
    def feed(ids: NDArray[np.int64]) -> Feed:
        return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}

    return {f"{count} tokens": feed(tokens(MINILM, count)) for count in (16, 128)}


CACHE = [f"{layer}.{part}" for layer in range(30) for part in ("key", "value")]


def decoder_step(count: int, past: int) -> Feed:
    return {
        "input_ids": tokens(SMOLLM, past + count)[:, past:],
        "attention_mask": np.ones((1, past + count), np.int64),
        "position_ids": np.arange(past, past + count)[None],
    } | {f"past.{each}": noise(1, 3, past, 64) for each in CACHE}


def smollm() -> Path:
    def make() -> Any:  # noqa: ANN401
        import torch
        from transformers import AutoModelForCausalLM, DynamicCache

        model = AutoModelForCausalLM.from_pretrained(SMOLLM, dtype=torch.float32, attn_implementation="eager")

        def forward(ids: torch.Tensor, mask: torch.Tensor, positions: torch.Tensor, *past: torch.Tensor) -> Any:  # noqa: ANN401
            cache = DynamicCache()
            for layer in range(len(past) // 2):
                cache.update(past[2 * layer], past[2 * layer + 1], layer)
            logits = model(ids, attention_mask=mask, position_ids=positions, past_key_values=cache).logits
            return logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))

        return with_forward(model, forward)

    axes = {name: {0: "batch", 1: "length"} for name in ("input_ids", "position_ids")}
    axes |= {"attention_mask": {0: "batch", 1: "total"}} | {f"past.{each}": {0: "batch", 2: "past"} for each in CACHE}
    return exported("smollm", make, decoder_step(3, 5), ["logits", *(f"present.{each}" for each in CACHE)], axes)


MODELS = {
    "resnet": Model(resnet, lambda: {"224 x 224": image()}),
    "dinov2": Model(lambda: encoder("dinov2", "facebook/dinov2-small", image()), lambda: {"224 x 224": image()}),
    "whisper": Model(
        lambda: encoder("whisper", "openai/whisper-tiny", spectrogram()), lambda: {"30 s": spectrogram()}, 1e-3
    ),
    "minilm": Model(lambda: Path(hf_hub_download(MINILM, "onnx/model.onnx")), sentences),
    # Each product rounds its input to 8 bits, so a difference in the last place can grow to a step of those.
    "minilm-int8": Model(lambda: Path(hf_hub_download(MINILM, "onnx/model_quantized.onnx")), sentences, 0.1),
    "smollm": Model(
        smollm, lambda: {"1 token after 128": decoder_step(1, 128), "64 tokens": decoder_step(64, 0)}, 1e-3
    ),
}
