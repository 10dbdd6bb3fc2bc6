"""Converts a published sentence-embedding model into the files that `local` runs."""

import hashlib
import json
import re
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from safetensors.numpy import load_file

from remora.errors import Invalid
from remora.search.embedding.graph import Encoder, Weights
from remora.search.embedding.loading import WEIGHT_FILES
from remora.search.embedding.model import quantize

SUPPORTED = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}
SUPPORTED_STAGES = {"Transformer", "Pooling", "Normalize"}


def convert(name: str, source: Path, target: Path) -> None:
    weights_file = next((source / file for file in WEIGHT_FILES if (source / file).is_file()), None)
    config = _read_json(source / "config.json")
    if not (weights_file and config and (source / "tokenizer.json").is_file()):
        raise Invalid(f"{name} needs config.json, tokenizer.json and {' or '.join(WEIGHT_FILES)}.")
    _check_supported(name, source, config)
    weights = _read_weights(weights_file)
    (target / "encoder.onnx").write_bytes(Encoder(config, weights).build().SerializeToString())

    table = weights["embeddings.word_embeddings.weight"]
    with (target / "tokens.bin").open("wb") as stream:
        for start in range(0, len(table), 4096):
            rows = table[start : start + 4096]
            scales = np.abs(rows).max(axis=1, keepdims=True) / np.float32(127)
            stream.write(np.hstack([scales.view(np.int8), quantize(rows)]).tobytes())
    first_segment = weights["embeddings.token_type_embeddings.weight"][0]
    np.save(target / "positions.npy", weights["embeddings.position_embeddings.weight"] + first_segment)

    # For XLM-R's vocabulary, sentencepiece needs a sixth of the memory that tokenizers does.
    vocabulary = "sentencepiece.bpe.model" if (source / "sentencepiece.bpe.model").is_file() else "tokenizer.json"
    shutil.copyfile(source / vocabulary, target / vocabulary)
    query_prefix, passage_prefix = _prefixes(name, source, config)
    description = {
        "name": _stored_name(name, weights_file),
        "first_token_only": bool(_read_json(source / "1_Pooling/config.json").get("pooling_mode_cls_token")),
        "query_prefix": query_prefix,
        "passage_prefix": passage_prefix,
    }
    (target / "model.json").write_text(json.dumps(description), encoding="utf-8")


def _read_json(file: Path) -> Any:
    return json.loads(file.read_bytes()) if file.is_file() else {}


def _check_supported(name: str, source: Path, config: dict[str, Any]) -> None:
    others = [str(config[key]) for key, value in SUPPORTED.items() if config.get(key, value) != value]
    stages = {module["type"].rpartition(".")[2] for module in _read_json(source / "modules.json")}
    if unsupported := others + sorted(stages - SUPPORTED_STAGES):
        raise Invalid(
            f"{name} uses {', '.join(unsupported)}, and Remora itself runs only plain BERT encoders. "
            "Serve it from an OpenAI-style endpoint and set embedding_url."
        )


def _read_weights(file: Path) -> Weights:
    weights = load_file(file) if file.suffix == ".safetensors" else _exported_weights(file)
    return {name.removeprefix("bert."): value.astype(np.float32, copy=False) for name, value in weights.items()}


def _exported_weights(file: Path) -> dict[str, Any]:
    """An export transposes each matrix and drops its name, which survives in the node that uses it."""
    graph = onnx.load(file).graph
    weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in weights:
            layer = node.name.strip("/").removesuffix("/MatMul").replace("/", ".")
            weights[f"{layer}.weight"] = weights[node.input[1]].T
    return weights


def _prefixes(name: str, source: Path, config: dict[str, Any]) -> tuple[str, str]:
    prompts = _read_json(source / "config_sentence_transformers.json").get("prompts") or {}
    if any(prompts.values()):
        return prompts.get("query", ""), prompts.get("document") or prompts.get("passage", "")
    # The e5 family was trained with prefixes, but says so only in its README.
    if re.search(r"\be5\b", f"{Path(name).name} {config.get('_name_or_path')}", re.IGNORECASE):
        return "query: ", "passage: "
    return "", ""


def _stored_name(name: str, weights_file: Path) -> str:
    """A folder can be given other weights, so its vectors are labelled by what it holds."""
    if not Path(name).is_absolute():
        return name
    with weights_file.open("rb") as stream:
        return f"{Path(name).name}@{hashlib.file_digest(stream, 'sha256').hexdigest()[:12]}"
