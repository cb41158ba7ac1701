"""What the local model's tests share: a random two-layer Llama, and a client for its server."""

import json
from contextlib import contextmanager

import httpx
import pytest

from persona.core.log import logger

np = pytest.importorskip("numpy")
gguf = pytest.importorskip("gguf")
pytest.importorskip("huggingface_hub")
pytest.importorskip("xllamacpp")

LAYERS, WIDTH, INNER, HEADS, KEY_HEADS, HEAD_SIZE, VOCABULARY = 2, 64, 80, 4, 2, 16, 264
CONFIG = {
    "model_type": "llama",
    "num_hidden_layers": LAYERS,
    "hidden_size": WIDTH,
    "intermediate_size": INNER,
    "num_attention_heads": HEADS,
    "num_key_value_heads": KEY_HEADS,
    "vocab_size": VOCABULARY,
    "max_position_embeddings": 32768,
    "rms_norm_eps": 1e-5,
    "rope_theta": 500,
}
# Like Qwen3's, the template closes the thinking block only when it is told to.
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n"
    "{% if enable_thinking is defined and enable_thinking is false %}<think></think>{% endif %}"
    "{% endif %}"
)
SPECIAL_TOKENS = ["<|im_start|>", "<|im_end|>"]


def byte_token(byte):
    return len(SPECIAL_TOKENS) + byte


def random_weights(seed=0):
    """Values that bfloat16 holds exactly."""
    shapes = {"model.embed_tokens": (VOCABULARY, WIDTH), "model.norm": (WIDTH,)}
    for layer in range(LAYERS):
        for name, shape in {
            "input_layernorm": (WIDTH,),
            "post_attention_layernorm": (WIDTH,),
            "self_attn.q_proj": (WIDTH, WIDTH),
            "self_attn.k_proj": (KEY_HEADS * HEAD_SIZE, WIDTH),
            "self_attn.v_proj": (KEY_HEADS * HEAD_SIZE, WIDTH),
            "self_attn.o_proj": (WIDTH, WIDTH),
            "mlp.gate_proj": (INNER, WIDTH),
            "mlp.up_proj": (INNER, WIDTH),
            "mlp.down_proj": (WIDTH, INNER),
        }.items():
            shapes[f"model.layers.{layer}.{name}"] = shape
    random = np.random.default_rng(seed)
    return {
        f"{name}.weight": np.round(random.normal(len(shape) == 1, 0.15, shape) * 64) / 64
        for name, shape in shapes.items()
    }


def write_safetensors(path, weights, dtype="BF16"):
    header, data = {}, b""
    for name, values in weights.items():
        encoded = gguf.quantize(values.astype("f4"), gguf.GGMLQuantizationType[dtype]).tobytes()
        offsets = [len(data), len(data) + len(encoded)]
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": offsets}
        data += encoded
    index = json.dumps(header).encode()
    path.write_bytes(len(index).to_bytes(8, "little") + index + data)


def write_llama(folder, **config):
    folder.mkdir(parents=True, exist_ok=True)
    letters = gguf.vocab.bytes_to_unicode()
    tokens = [*SPECIAL_TOKENS, *(letters[byte] for byte in range(256)), "hi"]
    splitting = [
        {"type": "Digits", "individual_digits": True},
        {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True},
    ]
    files = {
        "config.json": CONFIG | config,
        "tokenizer_config.json": {"chat_template": TEMPLATE, "eos_token": "<|im_end|>"},
        "tokenizer.json": {
            "added_tokens": [
                {"id": n, "content": text, "special": True} for n, text in enumerate(SPECIAL_TOKENS)
            ],
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": splitting},
            "model": {"vocab": {text: n for n, text in enumerate(tokens)}, "merges": ["h i"]},
        },
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    write_safetensors(folder / "model.safetensors", random_weights())
    return folder


def client_for(model):
    """Rooted above /v1, so that llama.cpp's own endpoints are in reach too."""
    return httpx.Client(
        base_url=model.base_url.removesuffix("/v1"),
        headers={"Authorization": f"Bearer {model.api_key}"},
        timeout=120,
        trust_env=False,
    )


def chat(client, text, **options):
    body = {"messages": [{"role": "user", "content": text}], "temperature": 0, "max_tokens": 4}
    return client.post("/v1/chat/completions", json=body | options)


@contextmanager
def logging_to(receive, level):
    sink = logger.add(lambda message: receive(message.record["message"]), level=level)
    try:
        yield
    finally:
        logger.remove(sink)
