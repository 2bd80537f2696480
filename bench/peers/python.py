"""The workloads in PyTorch and NumPy, behind the protocol of ../serve.ts."""
import json
import resource
import statistics
import sys
import time

import numpy as np
import torch
import torch.nn.functional as F
from llama import lora
from torch import nn
from vision import UNet, mobilenet_module

THREADS = torch.get_num_threads()


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.attention_out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp_in, self.mlp_out = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x):
        parts = self.qkv(self.attention_norm(x)).chunk(3, -1)
        q, k, v = (part.unflatten(-1, (4, -1)).transpose(1, 2) for part in parts)
        attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        y = x + self.attention_out(attended.transpose(1, 2).flatten(2))
        return y + self.mlp_out(F.gelu(self.mlp_in(self.mlp_norm(y))))


class Gpt(nn.Module):
    def __init__(self, width, layers):
        super().__init__()
        self.tokens, self.places = nn.Embedding(65, width), nn.Embedding(64, width)
        self.blocks = nn.Sequential(*(Block(width) for _ in range(layers)))
        self.norm = nn.LayerNorm(width)
        for weight in self.parameters():
            if weight.ndim == 2:
                nn.init.normal_(weight, std=0.02)

    def forward(self, ids):
        x = self.blocks(self.tokens(ids) + self.places.weight)
        return F.linear(self.norm(x), self.tokens.weight).flatten(0, 1)


def training(model, x, labels):
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    def step():
        optimizer.zero_grad()
        loss = F.cross_entropy(model(x), labels)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def matmul(size, dtype="float32", transposed=False):
    a, b = (torch.randn(size, size, dtype=getattr(torch, dtype)) for _ in range(2))
    return lambda: (a @ (b.T if transposed else b))[0, 0].item()


def chain(size):
    x, y = torch.randn(size), torch.randn(size)
    return lambda: (torch.tanh(x * y + x) * torch.exp(y)).sum().item()


def softmax(rows, columns):
    x = torch.randn(rows, columns)
    return lambda: x.softmax(-1)[0, 0].item()


def tiny():
    def run():
        y = x = torch.ones(4, requires_grad=True)
        for _ in range(500):
            y = y * 0.999 + 0.001
        y.sum().backward()
        return x.grad[0].item()

    return run


def mlp(batch, width):
    layers = nn.Linear(784, width), nn.ReLU(), nn.Linear(width, width // 2), nn.ReLU(), nn.Linear(width // 2, 10)
    return training(nn.Sequential(*layers), torch.randn(batch, 784), torch.randint(10, (batch,)))


def cnn(batch, channels):
    def stage(inputs, outputs):
        return nn.Conv2d(inputs, outputs, 3), nn.ReLU(), nn.MaxPool2d(2)

    layers = *stage(1, channels), *stage(channels, 2 * channels), nn.Flatten(), nn.Linear(50 * channels, 10)
    return training(nn.Sequential(*layers), torch.randn(batch, 1, 28, 28), torch.randint(10, (batch,)))


def gpt(batch, width, layers):
    return training(Gpt(width, layers), torch.randint(65, (batch, 64)), torch.randint(65, (batch * 64,)))


def unet(batch, side, width):
    return training(UNet(width), torch.randn(batch, 3, side, side), torch.randint(4, (batch, side, side)))


def on_matrix(f, dtype=np.float64, definite=False):
    def prepare(size, **options):
        a = np.random.randn(size, size).astype(dtype)
        if definite:
            a = a @ a.T + size * np.eye(size)
        return lambda: f(a, **options)

    return prepare


def gather(size):
    a, rows = np.random.randn(size, size).astype(np.float32), np.random.permutation(size)
    return lambda: a.take(rows, 0)


def fft(shape):
    x = np.random.randn(*shape) + 1j * np.random.randn(*shape)
    return lambda: np.fft.fftn(x)


WORKLOADS = {f.__name__: f for f in (matmul, chain, softmax, tiny, mlp, cnn, gpt, lora, mobilenet_module, unet, gather, fft)} | {
    "transpose": on_matrix(lambda a: a.T.copy(), np.float32),
    "reduce": on_matrix(lambda a, kind, axis: getattr(a, kind)(axis), np.float32),
    "solve": on_matrix(lambda a: np.linalg.solve(a, a[0])),
    "cholesky": on_matrix(np.linalg.cholesky, definite=True),
    "qr": on_matrix(np.linalg.qr),
    "eigh": on_matrix(np.linalg.eigh, definite=True),
    "svd": on_matrix(lambda a: np.linalg.svd(a, full_matrices=False)),
}


def median_time(run, seconds):
    times, end = [], time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median_high(times)


print(json.dumps({"version": f"PyTorch {torch.__version__}, {THREADS} threads; NumPy {np.__version__}"}), flush=True)
latest = None
for line in sys.stdin:
    request = json.loads(line)
    if (key := (request["workload"], request["options"])) != latest:
        latest, options = key, dict(request["options"])
        torch.set_num_threads(options.pop("threads", THREADS))
        prepare = WORKLOADS.get(request["workload"])
        run = prepare and prepare(**options)
    milliseconds = run and median_time(run, request["seconds"])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(json.dumps({"milliseconds": milliseconds, "megabytes": peak}), flush=True)
