"""Writes test/fixtures/torch-checkpoint.pt, and beside it the values that PyTorch itself reads from it."""
from pathlib import Path

import torch
from safetensors.torch import save_file

FIXTURES = Path(__file__).parents[2] / "test/fixtures"
DTYPES = "bool uint8 int8 int16 int32 int64 uint16 uint32 float16 bfloat16 float32 float64 complex64".split()
FLOAT8 = "e4m3fn e4m3fnuz e5m2 e5m2fnuz e8m0fnu".split()

torch.manual_seed(0)
base, waves = torch.arange(24.0).reshape(2, 3, 4), torch.randn(3, dtype=torch.complex64)
model = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.BatchNorm1d(3))
checkpoint = {
    "model": model.state_dict(),
    "dtypes": {name: torch.tensor([0, 1, 100]).to(getattr(torch, name)) for name in DTYPES},
    "float8": {name: torch.arange(256).byte().view(getattr(torch, f"float8_{name}")) for name in FLOAT8},
    "views": [base, base, base.permute(2, 0, 1), base[1, 1:, ::2], base[0, 0, 1].expand(2, 2), base[:, 3:], base[1, 2, 3]],
    "lazy": (waves.conj(), waves.clone().conj().imag),
    "state": {0: torch.nn.Parameter(torch.ones(2)), 1: torch.nn.Buffer(torch.ones(1))},
    "epoch": 3,
    "notes": {"lr": 0.1, "name": "run", "dtype": torch.float32, "device": base.device, "seen": {2**40}, "best": None},
}
torch.save(checkpoint, FIXTURES / "torch-checkpoint.pt")


def flatten(value, path=()):
    if isinstance(value, torch.Tensor):
        wider = {torch.uint16: torch.int32, torch.uint32: torch.int64}
        dtype = torch.float32 if "float8" in str(value.dtype) else wider.get(value.dtype, value.dtype)
        yield ".".join(path), value.detach().resolve_conj().resolve_neg().to(dtype).contiguous().clone()
    elif isinstance(value, (dict, list, tuple)):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from flatten(member, (*path, str(key)))


save_file(dict(flatten(torch.load(FIXTURES / "torch-checkpoint.pt"))), FIXTURES / "torch-checkpoint.safetensors")
