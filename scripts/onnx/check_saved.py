"""Runs the models that check-models.ts trained and saved in onnxruntime. Usage: check_saved.py FOLDER"""
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

onnxruntime.set_default_logger_severity(3)
errors = []
for path in sorted(Path(sys.argv[1], "trained").glob("*.onnx")):
    onnx.checker.check_model(path)
    ours = dict(np.load(f"{path}.npz"))
    expected = ours.pop("output")
    [output] = onnxruntime.InferenceSession(path).run(None, ours)
    errors.append(np.abs(output - expected).max() / np.abs(expected).max())
    print(f"{path.name}: error {errors[-1]:.1e}")
sys.exit(0 if errors and all(error < 2e-4 for error in errors) else 1)
