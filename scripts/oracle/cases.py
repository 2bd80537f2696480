"""Writes cases in the format of test/conformance, with values and gradients from PyTorch, NumPy or SciPy."""
import json, math
from pathlib import Path

import numpy as np
import torch

torch.set_default_dtype(torch.float64)
torch.manual_seed(0)
random = np.random.default_rng(0)


def normal(*shape, scale=1.0):
    """Short decimals keep the files small."""
    return torch.tensor((random.standard_normal(shape) * scale).round(2))


def complex_normal(*shape):
    return torch.complex(normal(*shape), normal(*shape))


def encode(value):
    if isinstance(value, (tuple, list)):
        return [encode(part) for part in value]
    x = torch.as_tensor(value).detach().resolve_conj()
    numbers = (torch.view_as_real(x) if x.is_complex() else x.double()).flatten().tolist()
    data = [float(f"{n:.13g}") if math.isfinite(n) else json.dumps(n) for n in numbers]
    return dict(dtype=str(x.dtype).removeprefix("torch."), shape=list(x.shape), data=data)


class Group:
    def __init__(self, name):
        self.name, self.cases = name, []

    def add(self, code, compute, grad=True, tolerance=None, **inputs):
        """`code` is JavaScript and `compute` is Python, over the same inputs. A single result gets its gradients."""
        leaves = {name: torch.as_tensor(x).clone() for name, x in inputs.items()}
        watched = {name: x.requires_grad_() for name, x in leaves.items() if grad and (x.is_floating_point() or x.is_complex())}
        result = compute(**leaves)
        case = dict(id=f"{self.name}/{len(self.cases)}", code=code, expect=encode(result))
        case["inputs"] = {name: encode(x) for name, x in leaves.items()}
        if watched and torch.is_tensor(result) and result.requires_grad:
            cotangent = (complex_normal if result.is_complex() else normal)(*result.shape)
            gradients = torch.autograd.grad(result, list(watched.values()), cotangent, materialize_grads=True)
            case |= dict(cotangent=encode(cotangent), grads=dict(zip(watched, encode(gradients))))
            for name in watched:
                case["inputs"][name]["requiresGrad"] = True
        self.cases.append(case | (dict(rtol=tolerance, atol=tolerance) if tolerance else {}))

    def throws(self, code, **inputs):
        inputs = {name: encode(x) for name, x in inputs.items()}
        self.cases.append(dict(id=f"{self.name}/{len(self.cases)}", code=code, inputs=inputs, expect="throws"))

    def save(self):
        lines = [json.dumps(case, separators=(",", ":")) + "\n" for case in self.cases]
        (Path(__file__).parents[2] / "test/science/cases" / f"{self.name}.jsonl").write_text("".join(lines))


def options(**given):
    """Python's keywords as a JavaScript object."""
    camel = lambda name: name.split("_")[0] + "".join(word.title() for word in name.split("_")[1:])
    return json.dumps({camel(name): value for name, value in given.items()})
