"""Usage: python scripts/oracle/matrices.py"""
import numpy as np
import scipy.linalg
import torch
import torch.linalg as L
from cases import Group, complex_normal, normal

group = Group("matrices")
T = lambda rows: torch.tensor(np.array(rows, dtype=float))
POSITIVE = "a.matmul(a.conj().swapaxes(-1, -2)).add(pb.eye(3))"
positive = lambda a: a @ a.mH + torch.eye(3)
INFINITY = float("inf")


def sorted_eig(a):
    values, vectors = L.eig(a)
    order = (values.real + values.imag / 8).argsort()
    return torch.cat([values[order][None], vectors[:, order].abs()])


SORTED_EIG = """(([w, v], order = w.real().add(w.imag().div(8)).argsort()) =>
  pb.concatenate([w.take(order).unsqueeze(0), v.take(order, 1).abs()]))(linalg.eig(a))""".replace("\n ", "")
flat = lambda parts: torch.cat([part.flatten() for part in parts])
FLAT = lambda code, each="": f"pb.concatenate({code}.map((x) => x{each}.flatten()))"

for make in [normal, complex_normal]:
    for code, compute in [
        ("linalg.inv(a)", L.inv),
        ("linalg.det(a)", L.det),
        (FLAT("linalg.slogdet(a)"), lambda a: flat(L.slogdet(a))),
        (f"linalg.cholesky({POSITIVE}, {{ upper: true }})", lambda a: L.cholesky(positive(a), upper=True)),
        (f"linalg.eigvalsh({POSITIVE})", lambda a: L.eigvalsh(positive(a))),
        (f"linalg.eigh({POSITIVE})[1].abs()", lambda a: L.eigh(positive(a))[1].abs()),
        ("linalg.eigvals(a).exp().sum()", lambda a: L.eigvals(a).exp().sum()),
        (SORTED_EIG, sorted_eig),
        ("linalg.expm(a)", L.matrix_exp),
        ("linalg.expm(a.mul(7))", lambda a: L.matrix_exp(7 * a)),
        ("linalg.matrixPower(a, 5)", lambda a: L.matrix_power(a, 5)),
        ("linalg.matrixPower(a, -2)", lambda a: L.matrix_power(a, -2)),
        ("linalg.cond(a)", L.cond),
        ("linalg.cond(a, { p: 1 })", lambda a: L.matrix_norm(a, 1) * L.matrix_norm(L.inv(a), 1)),
        ('linalg.cond(a, { p: "nuc" })', lambda a: L.svdvals(a).sum() * L.svdvals(L.inv(a)).sum()),
    ]:
        group.add(code, lambda a: compute(a), a=make(3, 3))
    group.add('linalg.eigvalsh(a, { UPLO: "U" })', lambda a: L.eigvalsh(a, "U"), False, a=make(2, 3, 3))
    group.add("linalg.eigvalsh(a)", lambda a: L.eigvalsh(a), False, a=make(3, 3))
    group.add("linalg.choSolve(a.tril(), b)", lambda a, b: torch.cholesky_solve(b, a.tril()), a=make(3, 3), b=make(2, 3, 1))
    group.add("linalg.choSolve([a, false], b)", lambda a, b: scipy.linalg.cho_solve((a, False), b), False, a=make(3, 3).triu(1) + 2 * torch.eye(3), b=make(3))
    group.add("linalg.vecdot(a, b, 0)", lambda a, b: L.vecdot(a, b, dim=0), a=make(3, 2), b=make(3, 1))
    for shape in [(4, 2), (2, 3)]:
        for code, compute in [
            (FLAT("linalg.lu(a)"), lambda a: flat(L.lu(a))),
            (FLAT("linalg.qr(a)"), lambda a: flat(L.qr(a))),
            ('linalg.qr(a, { mode: "r" })', lambda a: L.qr(a)[1]),
            (FLAT("linalg.svd(a)", ".abs()"), lambda a: flat(x.abs() for x in L.svd(a, False))),
            ("(([u, , vh]) => u.matmul(vh))(linalg.svd(a))", lambda a: (lambda u, _, vh: u @ vh)(*L.svd(a, False))),
            ("linalg.svdvals(a)", L.svdvals),
            ("linalg.pinv(a)", L.pinv),
        ]:
            group.add(code, lambda a: compute(a), a=make(*shape))
        group.add("linalg.lstsq(a, b)[0]", lambda a, b: L.pinv(a) @ b, a=make(*shape), b=make(shape[0], 2))
        group.add('linalg.qr(a, { mode: "complete" })', lambda a: np.linalg.qr(a, "complete"), False, a=make(*shape))

for order in ["fro", "nuc", 1, -1, 2, -2, INFINITY, -INFINITY]:
    spelled = f'"{order}"' if isinstance(order, str) else str(order).replace("inf", "Infinity")
    group.add(f"linalg.matrixNorm(a, {{ ord: {spelled}, keepdims: true }})", lambda a: L.matrix_norm(a, order, keepdim=True), a=normal(2, 2, 3))

singular = T([[[1, 2], [2, 4]], [[0, 0], [0, 0]], [[1, 0], [0, 1e-3]]])
group.add("linalg.matrixRank(a)", lambda a: L.matrix_rank(a).int(), False, a=singular)
group.add("linalg.matrixRank(a, { tol: 0.01, hermitian: true })", lambda a: L.matrix_rank(a, atol=0.01).int(), False, a=singular)
group.add('linalg.cond(a, { p: "fro" })', lambda a: np.linalg.cond(a, "fro"), False, a=singular)
group.add("linalg.cond(a)", lambda a: np.linalg.cond(a), False, a=singular[1:])
group.add("linalg.matrixPower(a, 40)", lambda a: L.matrix_power(a, 40), a=torch.tensor([[1, 1], [1, 0]]))
group.add("linalg.matrixPower(a, 0)", lambda a: L.matrix_power(a, 0), False, a=singular)
for rows in [[[1, 1e12], [0, -1]], [[0, 0], [0, 0]], [[-700, 1], [1, -690]], [[0, 50], [-50, 0]]]:
    group.add("linalg.expm(a)", lambda a: scipy.linalg.expm(a), False, a=T(rows))
for code in ["eig(a)", "expm(a)", "matrixPower(a, 2)", "matrixPower(a.T.matmul(a), 0.5)", "matrixNorm(a, { ord: 3 })", "cond(a, { p: 1 })",
             "eig(a.T.matmul(a).mul(NaN))", "vecdot(a, [1])", "lu(a.withMask(a.greater(0)))", "det(a.T.matmul(a), { axis: 0 })"]:
    group.throws(f"linalg.{code}", a=normal(3, 2))
group.save()
