"""Records what ONNX Runtime gives for its own operators. Usage: python scripts/oracle/runtime_operators.py"""
import base64
import json
from pathlib import Path

import numpy as np
import onnxruntime
from ml_dtypes import int4
from onnx import helper, numpy_helper

random = np.random.default_rng(0)
lines = []


def normal(*shape):
    return random.standard_normal(shape).round(2).astype(np.float32)


def scales(*shape):
    return random.uniform(0.01, 0.03, shape).astype(np.float32)


def codes(*shape, dtype=np.uint8, low=0, high=256):
    return random.integers(low, high, shape).astype(dtype)


def ints(values):
    return np.array(values, np.int32)


def record(title, inputs, outputs=(np.float32,), given=0, **attributes):
    """One node, named by the title's first word. The input at `given` is the model's, and the others are weights."""
    names = ["" if x is None else "x" if i == given else f"w{i}" for i, x in enumerate(inputs)]
    results = [f"y{i}" for i in range(len(outputs))]
    declare = lambda name, dtype: helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), None)
    graph = helper.make_graph(
        [helper.make_node(title.split()[0], names, results, domain="com.microsoft", **attributes)],
        "case",
        [declare("x", inputs[given].dtype)],
        list(map(declare, results, outputs)),
        [numpy_helper.from_array(np.asarray(x), name) for name, x in zip(names, inputs) if name not in ("", "x")],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()
    expected = onnxruntime.InferenceSession(model).run(None, {"x": inputs[given]})
    short = lambda x: np.round(x.astype(float), 6).tolist()
    case = {"title": title, "model": base64.b64encode(model).decode(), "input": short(inputs[given])}
    lines.append(json.dumps({**case, "outputs": [[y.dtype.name, short(y)] for y in expected]}, separators=(",", ":")))


F, BYTE = np.float32, np.uint8
UNIT = [F(0.02), BYTE(120)]

for bits in [4, 8]:
    packed = [normal(2, 20), codes(3, 2, 2 * bits), scales(3, 2)]
    record(f"MatMulNBits of {bits}", packed, K=20, N=3, bits=bits, block_size=16)
    record(f"MatMulNBits of {bits} with zero points", [*packed, codes(3, bits // 4), None, normal(3)], K=20, N=3, bits=bits, block_size=16)
for kind in [0, 1]:
    record(f"MatMulBnb4 of type {kind}", [normal(2, 24), codes(36), scales(5)], K=24, N=3, block_size=16, quant_type=kind)

record("DynamicQuantizeMatMul", [normal(2, 5), codes(5, 3), scales(3), codes(3), normal(3)])
record("MatMulIntegerToFloat", [codes(2, 5), codes(5, 3), F(0.02), scales(3), BYTE(7), codes(3), normal(3)])
record("QGemm", [codes(2, 5), *UNIT, codes(3, 5), *UNIT, ints([900, -40, 0])], transB=1)
record("QLinearAdd", [codes(2, 3), *UNIT, codes(3), F(0.013), BYTE(9), F(0.047), BYTE(60)], [BYTE])
record("QLinearSoftmax", [codes(2, 5), *UNIT, F(1 / 256), BYTE(0)], [BYTE], axis=-1, opset=13)
record("QLinearAveragePool", [codes(1, 3, 4, 2), *UNIT, F(0.017), BYTE(99)], [BYTE], kernel_shape=[3, 3], channels_last=1)
record("QLinearGlobalAveragePool", [codes(1, 2, 3, 3), *UNIT, F(0.017), BYTE(99)], [BYTE], channels_last=0)
record("QLinearWhere", [normal(4) > 0, codes(4), *UNIT, codes(4), F(0.013), BYTE(9), F(0.027), BYTE(90)], [BYTE])
lstm_weights = [codes(2, 3, 8, dtype=np.int8, low=-60, high=60), codes(2, 2, 8, dtype=np.int8, low=-60, high=60), normal(2, 16)]
lstm_units = [scales(2), np.zeros(2, np.int8), scales(2, 8), np.zeros((2, 8), np.int8)]
record("DynamicQuantizeLSTM", [normal(3, 1, 3), *lstm_weights, *[None] * 4, *lstm_units], [F] * 3, hidden_size=2, direction="bidirectional")

ids = ints([[2, 0, 1], [1, 1, 2]])
record("GatherBlockQuantized of bytes", [codes(3, 16), ids[0], scales(3, 2)], given=1, block_size=16)
record("GatherBlockQuantized with zero points", [codes(3, 16), ids[0], scales(3, 2), codes(3, 1)], given=1, block_size=16)
record("GatherBlockQuantized of int4", [codes(3, 20, dtype=int4, low=-8, high=8), ids[0], scales(3, 2)], given=1, block_size=16)
bert = [normal(3, 4), normal(5, 4), normal(2, 4), normal(4), normal(4)]
record("EmbedLayerNormalization", [ids, ids % 2, *bert, ints([[1, 1, 0], [1, 1, 1]])], [F, np.int32, F])
record("SkipLayerNormalization", [normal(1, 2, 4), normal(1, 2, 4), normal(4), normal(4), normal(4)])

projection = [normal(2, 3, 4), normal(4, 12), normal(12)]
record("Attention with lengths", [*projection, ints([2, 3])], num_heads=2)
record("Attention with a past", [*projection, ints([[0, 1, 1, 1], [1] * 4]), normal(2, 2, 2, 1, 2)], [F, F], num_heads=2, unidirectional=1)
record("Attention with a bias", [normal(1, 2, 4), normal(4, 10), normal(10), None, None, normal(1, 2, 2, 2)], num_heads=2, qkv_hidden_sizes=[4, 4, 2], scale=0.3)
record("MultiHeadAttention with padding", [normal(2, 2, 4), normal(2, 3, 4), normal(2, 3, 6), normal(14), ints([[1, 0, 1], [1, 1, 1]])], num_heads=2)
record("MultiHeadAttention to a cache", [normal(1, 2, 4), normal(1, 2, 3, 2), normal(1, 2, 3, 2)], num_heads=2)
step = [normal(1, 2, 4), normal(1, 2, 4), normal(1, 2, 4)]
record("MultiHeadAttention with a past", [*step, None, None, None, normal(1, 2, 1, 2), normal(1, 2, 1, 2)], [F] * 3, num_heads=2, unidirectional=1)

heads = dict(num_heads=2, kv_num_heads=1)
fresh = lambda batch, length: [normal(batch, length, width) for width in (16, 8, 8)]
cache = lambda batch, slots, width=8: [normal(batch, 1, slots, width) for _ in "kv"]
record("GroupQueryAttention of a prompt", [*fresh(1, 4), *cache(1, 0), ints([3]), ints(4)], [F] * 3, **heads, local_window_size=2, softcap=2.0)
ragged = [x * F([[1, 0, 0], [1, 1, 1]]).reshape(2, 1, 3, 1) for x in cache(2, 3)]
record("GroupQueryAttention of two lengths", [*fresh(2, 1), *ragged, ints([1, 3]), ints(4)], [F] * 3, **heads)
angles = normal(4, 8)
record("GroupQueryAttention packed and rotated", [normal(1, 2, 64), None, None, *cache(1, 1, 16), ints([2]), ints(3), np.cos(angles), np.sin(angles)], [F] * 3, **heads, do_rotary=1)
record("QAttention", [codes(2, 3, 4), codes(4, 12), normal(12), F(0.01), scales(12), ints([2, 3]), BYTE(120), codes(12)], num_heads=2)
tables = [codes(*x.shape) for x in bert]
record("QEmbedLayerNormalization", [ids, ids % 2, *tables, ids.clip(1, 1), *scales(5), *codes(5)], [F, np.int32])

Path(__file__).parents[2].joinpath("test/onnx/runtime-operators.jsonl").write_text("\n".join(lines) + "\n")
