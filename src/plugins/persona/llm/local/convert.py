"""Safetensors to GGUF without torch, for the SmolLM2 kind of Llama.

Anything else is refused: a conversion that is nearly right loads well and talks nonsense.
"""

import json
import os
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
from rich.console import Console
from rich.progress import track

from persona.core.errors import FileError, PersonaError
from persona.llm.local.disk import require_space
from persona.llm.local.weights import Weight, list_weights

_DESCRIPTIONS = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")
# What a file that is cut short, or is not what its name says, raises while it is taken apart.
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ZeroDivisionError)
# llama.cpp does not read a tokenizer's splitting rules. It knows them by name, these as "smollm".
_SMOLLM_SPLITTING = [
    {"type": "Digits", "individual_digits": True},
    {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True},
]


@dataclass(frozen=True)
class Architecture:
    """All that is known of a model before its weights are."""

    config: dict[str, Any]
    tokenizer: dict[str, Any]

    @property
    def heads(self) -> int:
        return int(self.config["num_attention_heads"])

    @property
    def key_heads(self) -> int:
        return int(self.config.get("num_key_value_heads") or self.heads)

    @property
    def head_size(self) -> int:
        return int(self.config.get("head_dim") or self.config["hidden_size"] // self.heads)

    @property
    def rope(self) -> dict[str, Any]:
        """transformers 5 gathered the rotary settings under one key."""
        settings = self.config.get("rope_parameters") or self.config.get("rope_scaling") or {}
        return {"rope_theta": self.config.get("rope_theta", 10000), **settings}


def is_source_file(name: str) -> bool:
    """Whether a conversion reads this file of a model's folder."""
    return name in _DESCRIPTIONS or (name.endswith(".safetensors") and "/" not in name)


def read_architecture(source: Path) -> Architecture:
    """Raises `PersonaError` unless the model is one that converts correctly."""
    config = _read_json(source / "config.json")
    if (model_type := config.get("model_type")) != "llama":
        raise _unsupported(f"的架构是 {model_type or '未知的'}")
    model = Architecture(config, _read_json(source / "tokenizer.json"))
    try:
        if model.rope.get("rope_type", model.rope.get("type", "default")) != "default":
            raise _unsupported("用了 RoPE 缩放")
        if config.get("hidden_act", "silu") != "silu" or "quantization_config" in config:
            raise _unsupported("不是标准的 Llama 权重")
        if (model.tokenizer.get("pre_tokenizer") or {}).get("pretokenizers") != _SMOLLM_SPLITTING:
            raise _unsupported("的分词器和 SmolLM2 的不同")
    except _MALFORMED as error:
        raise _damaged(source, error) from error
    return model


def convert_to_gguf(source: Path, target: Path) -> None:
    """`target` appears whole or not at all. The caller is the sole writer of its folder."""
    model = read_architecture(source)
    draft = target.with_suffix(".part")
    try:
        weights = list_weights(source, model.config["num_hidden_layers"], model.head_size)
        require_space(target.parent, sum(weight.stored_bytes for weight in weights))
        with closing(gguf.GGUFWriter(draft, "llama")) as writer:
            _add_dimensions(writer, model)
            _add_vocabulary(writer, model, source)
            _write(writer, weights)
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    except _MALFORMED as error:
        raise _damaged(source, error) from error
    finally:
        draft.unlink(missing_ok=True)


def _add_dimensions(writer: gguf.GGUFWriter, model: Architecture) -> None:
    config = model.config
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(int(config["num_hidden_layers"]))
    writer.add_context_length(int(config["max_position_embeddings"]))
    writer.add_embedding_length(int(config["hidden_size"]))
    writer.add_feed_forward_length(int(config["intermediate_size"]))
    writer.add_layer_norm_rms_eps(float(config["rms_norm_eps"]))
    writer.add_head_count(model.heads)
    writer.add_head_count_kv(model.key_heads)
    writer.add_key_length(model.head_size)
    writer.add_value_length(model.head_size)
    writer.add_rope_dimension_count(model.head_size)
    writer.add_rope_freq_base(float(model.rope["rope_theta"]))


def _add_vocabulary(writer: gguf.GGUFWriter, model: Architecture, source: Path) -> None:
    size = int(model.config["vocab_size"])
    # The embedding may have more rows than the tokenizer has tokens.
    tokens = [f"[PAD{number}]" for number in range(size)]
    kinds = [gguf.TokenType.UNUSED] * size
    for text, number in model.tokenizer["model"]["vocab"].items():
        tokens[number], kinds[number] = text, gguf.TokenType.NORMAL
    for added in model.tokenizer.get("added_tokens", []):
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)

    special = gguf.SpecialVocab(source, load_merges=True, n_vocab=size)
    if special.chat_template is None:
        raise PersonaError(f"{source} 里的模型没有对话模板", "换成名字里带 Instruct 的版本")
    special.add_to_gguf(writer, quiet=True)


def _write(writer: gguf.GGUFWriter, weights: list[Weight]) -> None:
    """The index goes first, so that only one tensor is in memory at a time."""
    for weight in weights:
        weight.declare(writer)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for weight in track(weights, "转换成 GGUF（只需一次）", console=Console(stderr=True)):
        writer.write_tensor_data(weight.encode())


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except OSError as error:
        raise FileError(
            f"读不了 {path}（{error.strerror}）", "把模型仓库里的 .json 文件也放进这个文件夹"
        ) from error
    except _MALFORMED as error:
        raise _damaged(path, error) from error


def _unsupported(difference: str) -> PersonaError:
    return PersonaError(
        f"转换不了这个模型：它{difference}，而 safetensors 只支持 SmolLM2 一类的 Llama 模型",
        "改用它的 GGUF 版本，仓库名多以 -GGUF 结尾",
    )


def _damaged(path: Path, error: Exception) -> FileError:
    return FileError(
        f"{path} 不完整或已损坏（{type(error).__name__}: {error}）", "删掉它，重新下载"
    )
