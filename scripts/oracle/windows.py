"""Usage: python scripts/oracle/windows.py"""
import torch
import torch.nn.functional as F
from cases import Group, normal, options

group = Group("windows")

for given in [dict(stride=[2, 1, 2], padding=[1, 0, 2], groups=2), dict(padding="same", dilation=[1, 2, 1], groups=2)]:
    group.add(f"nn.conv3d(x, w, b, {options(**given)})", lambda x, w, b: F.conv3d(x, w, b, **given), x=normal(2, 2, 3, 3, 2), w=normal(2, 1, 2, 2, 3), b=normal(2))
for given in [dict(stride=3, output_padding=2), dict(stride=2, padding=4, dilation=2, groups=2, output_padding=1)]:
    group.add(f"nn.convTranspose1d(x, w, null, {options(**given)})", lambda x, w: F.conv_transpose1d(x, w, **given), x=normal(2, 5), w=normal(2, 2, 3))
for given in [dict(), dict(stride=2, padding=1, ceil_mode=True), dict(stride=1, padding=1, dilation=2)]:
    group.add(f"nn.maxPool1d(x, 3, {options(**given)})", lambda x: F.max_pool1d(x, 3, **given), x=normal(2, 8))
for given in [dict(), dict(stride=2, padding=1, ceil_mode=True), dict(stride=2, padding=1, ceil_mode=True, count_include_pad=False)]:
    group.add(f"nn.avgPool1d(x, 3, {options(**given)})", lambda x: F.avg_pool1d(x, 3, **given), x=normal(1, 2, 8))
for code, size in [("1", 1), ("[2, 3]", [2, 3]), ("[3, null]", [3, None]), ("[5, 4]", [5, 4])]:
    group.add(f"nn.adaptiveAvgPool2d(x, {code})", lambda x: F.adaptive_avg_pool2d(x, size), x=normal(2, 4, 6))
# The padding must not take the gradient from entries that are as low as it is.
for size, given in [(2, dict(padding=1)), (3, dict(stride=2, padding=1, ceil_mode=True)), (3, dict(stride=1, padding=1))]:
    group.add(f"nn.maxPool2d(x, {size}, {options(**given)})", lambda x: F.max_pool2d(x, size, **given), x=torch.full((1, 3, 4), -torch.inf))
group.throws("nn.adaptiveAvgPool2d(x, 0)", x=normal(1, 2, 2))
group.throws("nn.conv3d(x, w)", x=normal(1, 2, 2), w=normal(1, 1, 1, 1, 1))
group.save()
