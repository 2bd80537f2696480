"""Usage: python scripts/oracle/layers.py"""
import json

import torch
import torch.nn.functional as F
from cases import Group, normal, options
from torch import nn

group = Group("layers")

edges = torch.tensor([-800, -30, -3.5, -3, -1, -1e-9, 0, 1e-9, 0.5, 3, 5.9, 6, 7, 30, 800])
for name in ["relu6", "elu", "mish", "hardswish"]:
    group.add(f"nn.{name}(x)", lambda x: getattr(F, name)(x), x=edges)
group.add("new nn.ELU(0.3).forward(x)", lambda x: F.elu(x, 0.3), x=edges)
group.add("new nn.GLU(0).forward(x)", lambda x: F.glu(x, 0), x=normal(4, 3))
group.throws("nn.glu(x)", x=normal(4, 3))

for shape, how in [
    ((1, 2, 5), dict(size=8)),
    ((1, 1, 3, 7), dict(scale_factor=[1.7, 0.6])),
    ((1, 1, 2, 14), dict(size=[3, 46])),
    ((1, 1, 5, 6), dict(size=[3, 9], mode="nearest-exact")),
    ((1, 2, 5), dict(scale_factor=1.5, mode="linear")),
    ((1, 1, 3, 4), dict(scale_factor=1.5, mode="bilinear", recompute_scale_factor=True)),
    ((1, 1, 3, 4), dict(scale_factor=[1.1, 2], mode="bilinear")),
    ((1, 1, 3, 4), dict(scale_factor=[1.1, 2], mode="bicubic")),
    ((1, 1, 3, 4), dict(scale_factor=[1.1, 1.1], mode="bilinear")),
    ((1, 1, 3, 4), dict(size=[1, 7], mode="bilinear", align_corners=True)),
    ((1, 1, 4, 5), dict(size=[6, 3], mode="bicubic")),
    ((1, 1, 4, 5), dict(size=[6, 3], mode="bicubic", align_corners=True)),
    ((1, 1, 2, 3, 2), dict(size=[3, 2, 3], mode="trilinear")),
    ((1, 1, 7, 3), dict(size=[3, 4], mode="area")),
    ((1, 1, 9, 3), dict(size=[2, 5], mode="bilinear", antialias=True)),
    ((1, 1, 9, 3), dict(size=[4, 5], mode="bicubic", antialias=True)),
    ((1, 1, 2, 14), dict(scale_factor=[1.1, 0.6], mode="bicubic", antialias=True)),
]:
    grad = not (how.get("scale_factor", [0]) == [1.7, 0.6] or shape == (1, 1, 2, 14))
    group.add(f"nn.interpolate(x, {options(**how)})", lambda x: F.interpolate(x, **how), grad, x=normal(*shape))
for how in ["{}", "{ size: 2, scaleFactor: 2 }", '{ size: 2, mode: "linear" }', "{ scaleFactor: 0.1 }", "{ size: [2] }"]:
    group.throws(f"nn.interpolate(x, {how})", x=normal(1, 1, 2, 2))

for mode in ["bilinear", "nearest", "bicubic"]:
    for padding in ["zeros", "border", "reflection"]:
        for corners in [False, True]:
            how = dict(mode=mode, padding_mode=padding, align_corners=corners)
            sample = lambda x, grid: F.grid_sample(x, grid, **how)
            group.add(f"nn.gridSample(x, grid, {options(**how)})", sample, x=normal(1, 2, 3, 4), grid=normal(1, 2, 3, 2) + 0.003)
volume = lambda x, grid: F.grid_sample(x, grid, align_corners=False)
group.add("nn.gridSample(x, grid)", volume, x=normal(2, 1, 2, 3, 2), grid=normal(2, 1, 2, 2, 3, scale=0.6))
group.throws("nn.gridSample(x, grid)", x=normal(1, 1, 2, 2), grid=normal(1, 2, 2, 3))

group.add("nn.normalize(x)", lambda x: F.normalize(x), x=normal(2, 3, 2))
group.add("nn.normalize(x, -1, { p: 1, eps: 2 })", lambda x: F.normalize(x, 1, -1, 2), x=normal(4, 3))
group.add("nn.normalize(x)", lambda x: F.normalize(x), x=torch.zeros(1, 2))
group.add("nn.cosineSimilarity(a, b)", lambda a, b: F.cosine_similarity(a, b), a=normal(2, 3), b=normal(3))
group.add("nn.cosineSimilarity(a, b, 0)", lambda a, b: F.cosine_similarity(a, b, 0), a=normal(3, 2), b=normal(1, 2))
for reduction in ["batchmean", "mean", "none"]:
    divergence = lambda x, y: F.kl_div(x, y, reduction=reduction)
    group.add(f"nn.klDiv(x, y, {options(reduction=reduction)})", divergence, x=normal(2, 3), y=normal(2, 3).abs() + 0.01)
group.add("nn.klDiv(x, y)", lambda x, y: F.kl_div(x, y), False, x=normal(2), y=torch.tensor([0.0, 1]))
group.add("nn.klDiv(x, y, { logTarget: true })", lambda x, y: F.kl_div(x, y, log_target=True), x=normal(3), y=normal(3))
for beta in [0, 0.7]:
    smooth = lambda x, y: F.smooth_l1_loss(x, y, beta=beta)
    group.add(f"nn.smoothL1Loss(x, y, {options(beta=beta)})", smooth, x=normal(6), y=normal(6))


def layer(code, module, call, compute, **inputs):
    """Loads the same weights on both sides, which also checks their keys."""
    state = {key: normal(*x.shape, scale=0.5).abs() if "var" in key else normal(*x.shape, scale=0.5) for key, x in module.state_dict().items()}
    state |= {key: torch.tensor(0) for key in state if "tracked" in key}
    module.load_state_dict(state)
    entries = ", ".join(f'"{key}": pb.array({json.dumps(x.tolist())})' for key, x in state.items())
    code = f'((m) => (m.loadStateDict({{ {entries} }}), {call}))(new nn.{code}.astype("float64"))'
    group.add(code, lambda **given: compute(module, **given), **inputs)


stacked = lambda m, x, h, c: torch.stack(m(x, (h, c)))
layer("LSTMCell(3, 2)", nn.LSTMCell(3, 2), "pb.stack(m.forward(x, [h, c]))", stacked, x=normal(2, 3), h=normal(2, 2), c=normal(2, 2))
layer("LSTMCell(3, 2, { bias: false })", nn.LSTMCell(3, 2, False), "m.forward(x)[1]", lambda m, x: m(x)[1], x=normal(3))
layer("GRUCell(3, 2)", nn.GRUCell(3, 2), "m.forward(x, h)", lambda m, x, h: m(x, h), x=normal(2, 3), h=normal(2, 2))
group.throws("new nn.GRUCell(3, 2).forward(x, x)", x=normal(2, 3))
layer("InstanceNorm2d(2)", nn.InstanceNorm2d(2), "m.forward(x)", lambda m, x: m(x), x=normal(2, 2, 3))
layer(
    "InstanceNorm2d(2, { affine: true, trackRunningStats: true })",
    nn.InstanceNorm2d(2, affine=True, track_running_stats=True),
    "pb.stack([m.forward(x), m.eval().forward(x)])",
    lambda m, x: torch.stack([m(x), m.eval()(x)]),
    grad=False,
    x=normal(2, 2, 2, 2),
)
for first in [False, True]:
    how = dict(dim_feedforward=3, dropout=0.0, norm_first=first, batch_first=first)
    hidden = torch.tensor([[False, True], [False, False]])
    layer(
        f"TransformerDecoderLayer(4, 2, {options(**how)})",
        nn.TransformerDecoderLayer(4, 2, **how),
        "m.forward(x, memory, { tgtIsCausal: true, memoryKeyPaddingMask: hidden })",
        lambda m, x, memory, hidden: m(x, memory, torch.ones(2, 2).triu(1) > 0, memory_key_padding_mask=hidden),
        x=normal(2, 2, 4), memory=normal(2, 2, 4), hidden=hidden,
    )
group.save()
