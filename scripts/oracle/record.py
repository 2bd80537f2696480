"""Records what NumPy, SciPy and PyTorch give for each row of cases.txt, for test/ops/oracle.test.ts.

Usage: python scripts/oracle/record.py
A row is `JavaScript | Python`, over the inputs below. One that starts with ~ has a shape that depends on values.
"""
import json, warnings
from pathlib import Path

import numpy as np
import scipy.special as sp
import torch

g = np.random.default_rng(0)
inf, nan = np.inf, np.nan
normal = lambda *shape: g.standard_normal(shape).round(2)
both = lambda *sizes: np.array([sign * size for size in sizes for sign in (1, -1)] + [nan])

inputs = dict(
    edges=both(0.0, 1e-300, 1e-20, 1e-5, 0.3, 0.5, 0.999999, 1, 1.00001, 1.4616, 2, 2.5, 3.7, 9.25, 26.1, 37.3, 171.7, 1e17, 1e300, inf),
    edges32=both(0.0, 1e-30, 1e-5, 0.3, 0.5, 0.99999, 1, 1.001, 2, 2.5, 3.7, 9.1, 12.6, 35.2, 1e10, 1e30, inf).astype("f4"),
    few=both(0.0, 1.5, inf), v=normal(7), u=normal(7), k=normal(4), w=g.random(7).round(2) + 0.1,
    up=np.array([-1.5, -0.7, 0, 0.1, 0.9, 1, 2.5]), a=normal(3, 7), b=normal(3, 7), c=normal(2, 3, 4),
    z=normal(5) + 1j * normal(5), cuts=np.array([complex(re, im) for re in (-2, -0.5, 0, 0.5, 2) for im in (0.0, -0.0, 1e-9)]),
    far=np.array([710 + 0.75j, 800, -800, -800 + 2j]), vast=np.array([1.2e308, -1e308 - 1e308j, 1e308j]),
    gaps=np.array([[1, nan, 3, 8], [nan] * 4, [2, 2, nan, nan]]),
    m=np.ma.array(normal(3, 7), mask=[[0, 1, 0, 0, 0, 1, 0], [0, 1, 0, 0, 0, 0, 0], [1, 1, 0, 0, 1, 0, 0]]),
    i=np.array([3, -7, 3, 0, 12, -7, 3, 25, -35], "i4"), n=np.array([[2, 0, 5], [2, 2, 7], [2, 0, 5]], "i4"),
    u8=np.array([0, 100, 255, 3], "u1"), i8=np.array([-128, -1, 0, 127], "i1"), flags=np.array([True, False, False, True]),
    seconds=np.array([1700000000, 1700000010, 1700000021, 1700000043], "i4"),
    nanos=1700000000000000000 + np.array([1, 11, 22, 47], "i8"), h=np.array([0, -0.0, 1, -3, 65504, inf, nan], "f2"),
    huge=np.array([3e38, 2e38, 3.3e38, -1e38], "f4"), tiny=np.array([3e-30, 4e-30, -1e-30, 9e-30], "f4"),
    offset=(1e8 + 8 * np.array([0, 1, 1, 2, 7])).astype("f4"), empty=np.zeros((0, 3)),
)


def wide(f, *args, **options):
    """The result of computing in float64, rounded to float32."""
    return np.asarray(f(*(x.astype("f8") for x in args), **options)).astype("f4")


def slope(f, x, order=1):
    """A derivative of an elementwise function of PyTorch's."""
    y = f(leaf := torch.tensor(x, requires_grad=True))
    for _ in range(order):
        (y,) = torch.autograd.grad(y.sum(), leaf, create_graph=True)
    return y.detach().numpy()


def encode(value):
    if isinstance(value, (tuple, list)):
        return [encode(part) for part in value]
    data = np.asarray(np.ma.getdata(value))
    flat = data.ravel().view(data.real.dtype) if data.dtype.kind == "c" else data.ravel()
    text = lambda x: str(int(x)) if data.dtype.kind in "bui" else json.dumps(float(str(x)))
    encoded = dict(dtype=data.dtype.name, shape=data.shape, data=" ".join(map(text, flat)))
    return encoded | (dict(mask=np.ma.getmaskarray(value).ravel().astype(int).tolist()) if np.ma.is_masked(value) else {})


warnings.simplefilter("ignore")
scope = inputs | dict(np=np, ma=np.ma, sp=sp, torch=torch, inf=inf, nan=nan, wide=wide, slope=slope)
here = Path(__file__).parent
rows = [line.split(" | ", 1) for line in (here / "cases.txt").read_text().splitlines() if " | " in line]
records = [{name: encode(x) for name, x in inputs.items()}, *([ours, encode(eval(theirs, scope))] for ours, theirs in rows)]
(here / "../../test/fixtures/oracle.jsonl").write_text("".join(json.dumps(x, separators=",:") + "\n" for x in records))
