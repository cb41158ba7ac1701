import errno
import json
import shutil
from types import SimpleNamespace

import pytest

pytest.importorskip("xllamacpp")

import gguf
import numpy as np

from persona.core.errors import PersonaError
from persona.llm.local import serve_local_model
from persona.llm.local.choice import obtain_model
from tests.llm.test_local_support import (
    CONFIG,
    HEAD_SIZE,
    HEADS,
    KEY_HEADS,
    LAYERS,
    client_for,
    random_weights,
    write_llama,
    write_safetensors,
)


@pytest.fixture
def source(tmp_path):
    return write_llama(tmp_path / "小模型 v1.5")


@pytest.fixture
def models(tmp_path):
    return tmp_path / "models"


def leftovers(models):
    return [path for path in models.rglob("*") if path.suffix in (".gguf", ".part")]


def reference_log_probabilities(tokens):
    """The next token's odds, by Llama's arithmetic on the weights as safetensors lays them out."""
    weights = {name[len("model.") : -len(".weight")]: w for name, w in random_weights().items()}
    count = len(tokens)
    speeds = CONFIG["rope_theta"] ** (-np.arange(0, HEAD_SIZE, 2) / HEAD_SIZE)
    turn = np.exp(1j * np.outer(np.arange(count), speeds))

    def norm(x, name):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-5) * weights[name]

    def heads(x, name):
        return (x @ weights[name].T).reshape(count, -1, HEAD_SIZE).swapaxes(0, 1)

    def rotate(x):
        first, second = np.split(x, 2, axis=-1)
        return (first + 1j * second) * turn

    x = weights["embed_tokens"][tokens]
    for layer in (f"layers.{n}." for n in range(LAYERS)):
        normed = norm(x, layer + "input_layernorm")
        q, k, v = (heads(normed, f"{layer}self_attn.{name}_proj") for name in "qkv")
        k, v = (part.repeat(HEADS // KEY_HEADS, axis=0) for part in (k, v))
        odds = np.tril(np.exp((rotate(q) @ rotate(k).conj().swapaxes(1, 2)).real / HEAD_SIZE**0.5))
        attended = (odds / odds.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(count, -1)
        x = x + attended @ weights[layer + "self_attn.o_proj"].T
        normed = norm(x, layer + "post_attention_layernorm")
        gate, up = (normed @ weights[f"{layer}mlp.{name}_proj"].T for name in ("gate", "up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ weights[layer + "mlp.down_proj"].T
    logits = norm(x, "norm")[-1] @ weights["embed_tokens"].T
    return logits - np.log(np.exp(logits).sum())


def test_the_converted_model_computes_what_the_original_would(source, models):
    tokens = list(range(40, 250, 9))
    with serve_local_model(str(source), models) as model, client_for(model) as client:
        body = {"prompt": tokens, "n_predict": 1, "n_probs": 20, "grammar": 'root ::= "a"'}
        answer = client.post("/completion", json=body).json()
    likeliest = answer["completion_probabilities"][0]["top_logprobs"]
    expected = reference_log_probabilities(tokens)[[token["id"] for token in likeliest]]
    assert model.name == "小模型 v1.5"
    assert [token["logprob"] for token in likeliest] == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize("dtype", ["F16", "F32"])
def test_other_number_formats_and_shards_give_the_same_file(source, models, dtype):
    expected = obtain_model(str(source), models).read_bytes()
    (source / "model.safetensors").unlink()
    weights = sorted(random_weights().items())
    write_safetensors(source / "model-1.safetensors", dict(weights[:7]), dtype)
    write_safetensors(source / "model-2.safetensors", dict(weights[7:]), dtype)
    assert obtain_model(str(source), models).read_bytes() == expected


def test_converts_once_and_again_when_the_source_changes(source, models):
    files = sorted(source.iterdir())
    first = obtain_model(str(source), models)
    first.write_bytes(b"marked")
    assert obtain_model(str(source), models).read_bytes() == b"marked"
    write_llama(source, rope_theta=10000)
    assert obtain_model(str(source), models).read_bytes().startswith(b"GGUF")
    assert sorted(source.iterdir()) == files


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ({"model_type": "qwen3"}, "qwen3"),
        ({"rope_scaling": {"rope_type": "llama3"}}, "RoPE"),
        ({"rope_parameters": {"rope_type": "yarn"}}, "RoPE"),
        ({"quantization_config": {}}, "权重"),
    ],
)
def test_refuses_what_it_would_convert_wrongly(source, models, config, named):
    write_llama(source, **config)
    with pytest.raises(PersonaError, match=f"{named}.*GGUF"):
        obtain_model(str(source), models)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("model.safetensors", lambda content: content[:-10], "没有下载完"),
        ("model.safetensors", lambda _: b"version https://git-lfs", "已损坏"),
        ("model.safetensors", lambda _: b"", "已损坏"),
        ("config.json", lambda content: content[:20], "已损坏"),
        ("config.json", lambda _: b'{"model_type": "llama"}', "已损坏"),
        ("config.json", lambda _: json.dumps(CONFIG | {"num_hidden_layers": 3}).encode(), "缺少"),
        ("config.json", lambda _: json.dumps(CONFIG | {"vocab_size": 9}).encode(), "已损坏"),
        ("tokenizer.json", lambda content: content.replace(b"Digits", b"Split"), "分词器"),
        ("tokenizer_config.json", lambda _: b"{}", "对话模板"),
    ],
)
def test_a_bad_source_is_explained_and_leaves_nothing(source, models, name, damage, message):
    (source / name).write_bytes(damage((source / name).read_bytes()))
    with pytest.raises(PersonaError, match=message):
        obtain_model(str(source), models)
    assert leftovers(models) == []


@pytest.mark.parametrize(
    ("interruption", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "full"), PersonaError)],
)
def test_an_interrupted_conversion_leaves_nothing(
    source, models, monkeypatch, interruption, raised
):
    def interrupt(*_):
        assert [path.suffix for path in leftovers(models)] == [".part"]
        raise interruption

    monkeypatch.setattr(gguf.GGUFWriter, "write_tensor_data", interrupt)
    with pytest.raises(raised):
        obtain_model(str(source), models)
    assert leftovers(models) == []


def test_a_full_disk_is_noticed_before_writing(source, models, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(PersonaError, match="磁盘空间不够"):
        obtain_model(str(source), models)
