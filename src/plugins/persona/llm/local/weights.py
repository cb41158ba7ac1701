"""A Llama's tensors, read from safetensors and encoded as llama.cpp wants them."""

import math
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Encoding
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

_SOURCE_ENCODINGS = {"BF16": Encoding.BF16, "F16": Encoding.F16, "F32": Encoding.F32}
_TENSORS_PER_LAYER = 9  # two norms, four for attention, three for the feed-forward network


@dataclass(frozen=True)
class Weight:
    name: str
    """As GGUF calls it."""
    source: LocalTensor
    head_size: int

    @property
    def encoding(self) -> Encoding:
        """Q8_0 halves the size at next to no loss, but takes only rows of whole blocks."""
        block_size, _ = gguf.GGML_QUANT_SIZES[Encoding.Q8_0]
        is_matrix = len(self.source.shape) == 2
        fits_blocks = self.source.shape[-1] % block_size == 0
        return Encoding.Q8_0 if is_matrix and fits_blocks else Encoding.F32

    @property
    def stored_bytes(self) -> int:
        return math.prod(gguf.quant_shape_to_byte_shape(self.source.shape, self.encoding))

    def declare(self, writer: gguf.GGUFWriter) -> None:
        writer.add_tensor_info(
            self.name, self.source.shape, np.dtype(np.float32), self.stored_bytes, self.encoding
        )

    def encode(self) -> NDArray[np.generic]:
        raw = np.asarray(self.source.mmap_bytes())
        values = gguf.dequantize(raw, _SOURCE_ENCODINGS[self.source.dtype])
        values = values.reshape(self.source.shape)
        if ".attn_q." in self.name or ".attn_k." in self.name:
            values = _interleave_halves(values, self.head_size)
        return gguf.quantize(values, self.encoding)


def list_weights(folder: Path, layers: int, head_size: int) -> list[Weight]:
    """Reads only the files' headers. Raises `ValueError` if they do not make up a model."""
    gguf_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    weights = []
    for file in sorted(folder.glob("[!.]*.safetensors")):
        for name, tensor in SafetensorsLocal(file).tensors.items():
            if name.endswith(".rotary_emb.inv_freq"):  # older exports; llama.cpp computes it
                continue
            gguf_name = gguf_names.get_name(name, try_suffixes=(".weight", ".bias"))
            if gguf_name is None or tensor.dtype not in _SOURCE_ENCODINGS:
                raise ValueError(f"认不出张量 {name}（{tensor.dtype}）")
            if tensor.data_range.offset + tensor.data_range.size > file.stat().st_size:
                raise ValueError(f"{file.name} 没有下载完")
            weights.append(Weight(gguf_name, tensor, head_size))
    if len(weights) < layers * _TENSORS_PER_LAYER + 2:  # with the embedding and the last norm
        raise ValueError("缺少一部分 .safetensors 文件")
    return weights


def _interleave_halves(rows: NDArray[np.float32], head_size: int) -> NDArray[np.float32]:
    """transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    by_half = rows.reshape(-1, 2, head_size // 2, *rows.shape[1:])
    return by_half.swapaxes(1, 2).reshape(rows.shape)
