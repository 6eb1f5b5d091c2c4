"""Fetches the demo model from its makers and writes it as an 8-bit GGUF file. Usage: convert_model.py OUTPUT"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

MODEL = "ibm-granite/granite-4.0-350m"
REVISION = "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2"

Weights = NDArray[np.float32]


def fetch(name: str) -> bytes:
    return Path(hf_hub_download(MODEL, name, revision=REVISION)).read_bytes()


def stored_tensors() -> Iterator[tuple[str, Weights]]:
    content = fetch("model.safetensors")
    data_start = 8 + int.from_bytes(content[:8], "little")
    index = json.loads(content[8:data_start])
    index.pop("__metadata__", None)
    for name, entry in index.items():
        start, end = (data_start + offset for offset in entry["data_offsets"])
        # NumPy has no bfloat16, which is the upper half of a float32.
        widened = np.frombuffer(content[start:end], "<u2").astype(np.uint32) << 16
        yield name, widened.view(np.float32).reshape(entry["shape"])


def interleave(weights: Weights, heads: int) -> Weights:
    """llama.cpp rotates neighbouring rows of a head, where transformers rotates its two halves."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def tensors(config: dict[str, Any]) -> Iterator[tuple[str, Weights]]:
    """Each tensor in the shape that llama.cpp computes with, under a name that the gguf package can translate."""
    for name, weights in stored_tensors():
        match name.removesuffix(".weight").split("."):
            case [*layer, "shared_mlp", "input_linear"]:
                # Granite stacks two matrices here, which llama.cpp keeps apart.
                gate, up = np.split(weights, 2)
                yield ".".join([*layer, "mlp.gate_proj"]), gate
                yield ".".join([*layer, "mlp.up_proj"]), up
            case [*layer, "shared_mlp", "output_linear"]:
                yield ".".join([*layer, "mlp.down_proj"]), weights
            case [*_, "q_proj"] as path:
                yield ".".join(path), interleave(weights, config["num_attention_heads"])
            case [*_, "k_proj"] as path:
                yield ".".join(path), interleave(weights, config["num_key_value_heads"])
            case path:
                yield ".".join(path), weights


def describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["shared_intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def describe_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    tokenizer = json.loads(fetch("tokenizer.json"))
    ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(ids, key=ids.get)
    kinds = [gguf.TokenType.NORMAL] * len(tokens)
    for added in tokenizer["added_tokens"]:
        # llama.cpp leaves control tokens out of a reply, so the tags around a tool call must not be among them.
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    # This is llama.cpp's name for the rule by which Granite splits text into words.
    writer.add_tokenizer_pre("dbrx")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_add_bos_token(False)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(fetch("chat_template.jinja").decode())


def main(output: str) -> None:
    config = json.loads(fetch("config.json"))
    # The config names Granite's hybrid design, but this size has only attention layers and no experts.
    writer = gguf.GGUFWriter(output, "granite")
    describe_network(writer, config)
    describe_tokenizer(writer, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GRANITE, config["num_hidden_layers"])
    for name, weights in tensors(config):
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names[name] + ".weight", gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
