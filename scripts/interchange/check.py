"""Moves weights from PyTorch to Pullback and back, and reads Pullback's npy and npz with NumPy.

Usage, after `npm run setup`: python scripts/interchange/check.py
"""
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import nn

torch.manual_seed(0)
MODELS = {
    "cnn": (nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(128, 5)), (2, 3, 8, 8)),
    "lstm": (nn.LSTM(6, 10, num_layers=2, bidirectional=True, batch_first=True), (2, 7, 6)),
    "transformer": (nn.TransformerEncoderLayer(16, 4, dim_feedforward=32, batch_first=True), (2, 7, 16)),
}


def output(model, x):
    result = model.eval()(x)
    return (result[0] if isinstance(result, tuple) else result).detach().numpy()


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    inputs = {key: torch.randn(shape) for key, (_, shape) in MODELS.items()}
    save_file(inputs, folder / "inputs.safetensors")
    for key, (model, _) in MODELS.items():
        model(inputs[key])  # Moves batch norm's running statistics off their defaults.
        save_file(model.state_dict(), folder / f"{key}.safetensors")
    subprocess.run(["node", Path(__file__).with_name("models.js"), folder], check=True)
    for key, (model, _) in MODELS.items():
        there = output(model, inputs[key]) - np.load(folder / f"{key}.npy")
        model.load_state_dict(load_file(folder / f"{key}-own.safetensors"))
        back = output(model, inputs[key]) - np.load(folder / "own.npz")[key]
        print(f"{key}: outputs differ by {abs(there).max():.1e} in Pullback, by {abs(back).max():.1e} in PyTorch")
        assert max(abs(there).max(), abs(back).max()) < 1e-5
