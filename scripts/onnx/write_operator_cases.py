"""Writes the operator tests of the onnx package that use only tensors of Pullback's dtypes, a folder for each."""
import json
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

DTYPES = {"bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"}


def as_array(value):
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, (np.ndarray, np.generic)) else None


warnings.simplefilter("ignore")
for case in collect_testcases(None):
    graph = case.model.graph
    inputs, outputs = ([as_array(value) for value in values] for values in case.data_sets[0])
    declared = [*graph.input, *graph.output]
    if any(not info.type.HasField("tensor_type") for info in declared):
        continue
    if any(array is None or array.dtype.name not in DTYPES for array in inputs + outputs):
        continue
    folder = Path(sys.argv[1]) / case.name
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(case.model, folder / "model.onnx")
    listing = lambda infos, arrays: {
        info.name: {"dtype": array.dtype.name, "shape": array.shape, "hex": array.tobytes().hex()}
        for info, array in zip(infos, arrays)
    }
    expected = {"inputs": listing(graph.input, inputs), "outputs": listing(graph.output, outputs)}
    is_random = any(node.op_type.startswith(("Random", "Bernoulli")) for node in graph.node)
    (folder / "case.json").write_text(json.dumps({**expected, "rtol": case.rtol, "atol": case.atol, "isRandom": is_random}))
