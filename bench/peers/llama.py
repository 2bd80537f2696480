"""A training step of LoRA adapters on the Llama of ../llm/llama.ts, in PyTorch."""
import time

import torch
import torch.nn.functional as F
from torch import nn

LAYERS, WIDTH, HEADS, KEY_HEADS, HIDDEN, VOCABULARY = 30, 576, 9, 3, 1536, 49152
HEAD_WIDTH, LENGTH, RANK = WIDTH // HEADS, 256, 8


def frozen(layer, dtype):
    return layer.to(dtype).requires_grad_(False)


class Adapted(nn.Module):
    def __init__(self, base):
        super().__init__()
        self.base = base
        self.down = nn.Linear(base.in_features, RANK, bias=False)
        self.up = nn.Linear(RANK, base.out_features, bias=False)

    def forward(self, x):
        return self.base(x) + self.up(self.down(x.float())).to(x.dtype)


def rotate(x, cos, sin):
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat([-second, first], -1) * sin


class Block(nn.Module):
    def __init__(self, dtype):
        super().__init__()

        def projection(inputs, outputs):
            return frozen(nn.Linear(inputs, outputs, bias=False), dtype)

        self.attention_norm, self.mlp_norm = (frozen(nn.RMSNorm(WIDTH, 1e-5), dtype) for _ in range(2))
        self.query, self.output = Adapted(projection(WIDTH, WIDTH)), projection(WIDTH, WIDTH)
        self.key = projection(WIDTH, KEY_HEADS * HEAD_WIDTH)
        self.value = Adapted(projection(WIDTH, KEY_HEADS * HEAD_WIDTH))
        self.gate, self.up, self.down = projection(WIDTH, HIDDEN), projection(WIDTH, HIDDEN), projection(HIDDEN, WIDTH)

    def forward(self, x, cos, sin):
        z = self.attention_norm(x)
        q, k, v = (layer(z).unflatten(-1, (-1, HEAD_WIDTH)).transpose(1, 2) for layer in (self.query, self.key, self.value))
        attended = F.scaled_dot_product_attention(rotate(q, cos, sin), rotate(k, cos, sin), v, is_causal=True, enable_gqa=True)
        y = x + self.output(attended.transpose(1, 2).flatten(2))
        z = self.mlp_norm(y)
        return y + self.down(F.silu(self.gate(z)) * self.up(z))


def training_step(dtype):
    table, norm = (0.02 * torch.randn(VOCABULARY, WIDTH)).to(dtype), frozen(nn.RMSNorm(WIDTH, 1e-5), dtype)
    blocks = nn.ModuleList(Block(dtype) for _ in range(LAYERS))
    angles = torch.outer(torch.arange(LENGTH), 1e5 ** (torch.arange(0, HEAD_WIDTH, 2) / -HEAD_WIDTH)).tile(1, 2)
    cos, sin = angles.cos().to(dtype), angles.sin().to(dtype)
    optimizer = torch.optim.AdamW([weight for weight in blocks.parameters() if weight.requires_grad], fused=True)
    tokens = torch.randint(VOCABULARY, (1, LENGTH + 1))

    def step():
        optimizer.zero_grad()
        x = F.embedding(tokens[:, :-1], table)
        for block in blocks:
            x = block(x, cos, sin)
        loss = F.cross_entropy(F.linear(norm(x), table)[0], tokens[0, 1:])
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def seconds_of(step):
    step()
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


def lora():
    """The step in whichever of float32 and bfloat16 is faster on this machine."""
    # Without oneDNN's kernels, trying bfloat16 takes minutes.
    if not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        return training_step(torch.float32)
    return min((training_step(dtype) for dtype in (torch.float32, torch.bfloat16)), key=seconds_of)
