"""Usage: python scripts/oracle/fourier.py"""
import scipy.fft
import torch
from cases import Group, complex_normal, normal, options

group = Group("fourier")

for name, make, shape, how in [
    ("rfft2", normal, (2, 2, 5), {}),
    ("rfft2", normal, (3, 4), dict(s=[2, 6], norm="ortho")),
    ("irfft2", complex_normal, (3, 3), {}),
    ("irfft2", complex_normal, (3, 2), dict(s=[4, 5], axes=[1, 0])),
    ("rfftn", normal, (2, 3, 2), dict(norm="forward")),
    ("irfftn", complex_normal, (2, 3, 2), dict(s=[2, 3])),
    ("hfft", complex_normal, (4,), {}),
    ("hfft", complex_normal, (3, 2), dict(n=7, axis=0, norm="forward")),
    ("ihfft", normal, (2, 5), {}),
    ("ihfft", normal, (6,), dict(n=4, norm="ortho")),
]:
    theirs = {"dim" if key in ("axis", "axes") else key: value for key, value in how.items()}
    group.add(f"fft.{name}(x, {options(**how)})", lambda x: getattr(torch.fft, name)(x, **theirs), x=make(*shape))
for n in [1, 6, 7]:
    group.add(f"fft.rfftfreq({n}, 0.25)", lambda: torch.fft.rfftfreq(n, 0.25).float())

for name in ["dct", "idct"]:
    for kind in [1, 2, 3, 4]:
        for x, how in [(normal(5), {}), (normal(4, 2), dict(axis=0, n=6, norm="ortho")), (complex_normal(3), dict(n=2, norm="forward"))]:
            transform = lambda x: getattr(scipy.fft, name)(x.numpy(), kind, **how)
            group.add(f"fft.{name}(x, {options(type=kind, **how)})", transform, False, x=x)
group.add("fft.dct(x)", lambda x: 2 * x, x=normal(1))
for code in ["dct(x, { type: 1, n: 1 })", "dct(x, { type: 5 })", "rfftn(x, { axes: [] })", "ihfft(pb.complex(x, x))", "dct(x.withMask([1, 0]))"]:
    group.throws(f"fft.{code}", x=normal(2))
group.save()
