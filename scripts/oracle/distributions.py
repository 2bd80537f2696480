"""Usage: python scripts/oracle/distributions.py"""
import scipy.stats
import torch
import torch.distributions as D
from cases import Group, normal

group = Group("distributions")
T = torch.tensor
positive = lambda *shape: normal(*shape).abs() + 0.25
symmetric = lambda a: a @ a.mT + torch.eye(3)
shares = T([[0.25, 0.5, 0.25], [0.125, 0.125, 0.75]])
SYMMETRIC = "b.matmul(b.swapaxes(-1, -2)).add(pb.eye(3))"

# The arguments in JavaScript and in Python, the inputs, and some values.
KINDS = [
    ("Normal(a, b)", lambda a, b: D.Normal(a, b), lambda: dict(a=normal(2, 1), b=positive(3)), normal(3)),
    ("LogNormal(a, b)", lambda a, b: D.LogNormal(a, b), lambda: dict(a=normal(2), b=positive(2)), positive(2)),
    ("Uniform(a, b)", lambda a, b: D.Uniform(a, b), lambda: dict(a=positive(2) / 10, b=T([0.9, 7])), T([0.6, 0.7])),
    ("Exponential(a)", lambda a: D.Exponential(a), lambda: dict(a=positive(2)), T([0, 3.5])),
    ("Gamma(a, b)", lambda a, b: D.Gamma(a, b), lambda: dict(a=positive(3) * T([0.01, 1, 90]), b=positive()), positive(3)),
    ("Beta(a, b)", lambda a, b: D.Beta(a, b), lambda: dict(a=positive(3), b=positive(3)), T([1e-9, 0.4, 0.99])),
    ("Dirichlet(a)", lambda a: D.Dirichlet(a), lambda: dict(a=positive(3)), shares),
    ("StudentT(a, b, c)", lambda a, b, c: D.StudentT(a, b, c), lambda: dict(a=T([2.5, 30]), b=normal(), c=positive(2)), T([-1e6, 1])),
    ("Bernoulli({ probs: a })", lambda a: D.Bernoulli(a), lambda: dict(a=positive(2) / 5), T([0.0, 1])),
    ("Bernoulli({ logits: a })", lambda a: D.Bernoulli(logits=a), lambda: dict(a=normal(2, scale=5)), T([0.0, 1])),
    ("Binomial(9, { probs: a })", lambda a: D.Binomial(9, a), lambda: dict(a=positive(3) / 5), T([0.0, 4, 9])),
    ("Binomial(900, { logits: a })", lambda a: D.Binomial(900, logits=a), lambda: dict(a=normal(2, scale=2)), T([10.0, 500])),
    ("Poisson(a)", lambda a: D.Poisson(a), lambda: dict(a=positive(3)), T([0.0, 2, 300])),
    ("Categorical({ probs: a })", lambda a: D.Categorical(a), lambda: dict(a=positive(2, 3)), T([[0, 2], [1, 1]])),
    ("Categorical({ logits: a })", lambda a: D.Categorical(logits=a), lambda: dict(a=normal(3)), T([2, 0])),
    (f"MultivariateNormal(a, {SYMMETRIC})", lambda a, b: D.MultivariateNormal(a, symmetric(b)), lambda: dict(a=normal(3), b=normal(2, 3, 3)), normal(4, 1, 3)),
    (f"MultivariateNormal(a, {{ precisionMatrix: {SYMMETRIC} }})", lambda a, b: D.MultivariateNormal(a, precision_matrix=symmetric(b)), lambda: dict(a=normal(2, 3), b=normal(3, 3)), normal(3)),
    ("MultivariateNormal(a, { scaleTril: b.tril() })", lambda a, b: D.MultivariateNormal(a, scale_tril=b.tril()), lambda: dict(a=normal(3), b=positive(3, 3)), normal(3)),
]
name_of = lambda code: code.split("(")[0]
DISCRETE = ["Bernoulli", "Binomial", "Poisson"]
TRIGAMMA_ERROR = 2e-9  # That of PyTorch, which these gradients pass through.

for code, make, inputs, value in KINDS:
    new = f"new distributions.{code}"
    if name_of(code) in DISCRETE:
        group.add(f"{new}.logProb({value.tolist()})", lambda **given: make(**given).log_prob(value), **inputs())
    else:
        group.add(f"{new}.logProb(x)", lambda x, **given: make(**given).log_prob(x), x=value, **inputs())
    if name_of(code) != "Poisson":
        group.add(f"{new}.entropy()", lambda **given: make(**given).entropy(), tolerance=TRIGAMMA_ERROR, **inputs())
    moments = lambda **given: (make(**given).mean, make(**given).variance)
    group.add(f"((d) => [d.mean, d.variance])({new})", moments, False, **inputs())

SCALAR = ["Normal", "Uniform", "Exponential", "Gamma", "Beta"]
for code, make, inputs, _ in KINDS:
    for other_code, make_other, other_inputs, _ in KINDS:
        names = name_of(code), name_of(other_code)
        is_mixed = names[0] != names[1] and all(name in SCALAR for name in names) or names == ("Bernoulli", "Poisson")
        if not is_mixed and (code != other_code or names[0] == "StudentT"):
            continue
        first = lambda given: {key: x.flatten()[0] if is_mixed else x for key, x in given.items()}
        own, others = first(inputs()), first(other_inputs())
        divergence = lambda **given: D.kl_divergence(
            make(**{key: given[key] for key in own}), make_other(**{key: given[key * 2] for key in others})
        )
        given = own | {key * 2: x for key, x in others.items()}
        other = f"(({', '.join(others)}) => new distributions.{other_code})({', '.join(key * 2 for key in others)})"
        is_finite = bool(divergence(**given).isfinite().all())
        group.add(f"distributions.klDivergence(new distributions.{code}, {other})", divergence, is_finite, TRIGAMMA_ERROR, **given)

# PyTorch refuses values outside the support, keeps probabilities off 0 and 1, and has no entropy for Poisson.
edges = T([-1, 0, 0.5, 1, 2, float("nan")])
for code, logs in [
    ("Gamma(1, 2)", scipy.stats.gamma(1, scale=0.5).logpdf),
    ("Gamma(0.5, 2)", scipy.stats.gamma(0.5, scale=0.5).logpdf),
    ("Beta(1, 3)", scipy.stats.beta(1, 3).logpdf),
    ("LogNormal(0, 0.1)", scipy.stats.lognorm(0.1).logpdf),
    ("Exponential(0.1)", scipy.stats.expon(scale=10).logpdf),
    ("Uniform(0, 1.5)", scipy.stats.uniform(0, 1.5).logpdf),
    ("Bernoulli(0)", scipy.stats.bernoulli(0).logpmf),
    ("Bernoulli({ logits: Infinity })", scipy.stats.bernoulli(1).logpmf),
    ("Binomial(2, 1)", scipy.stats.binom(2, 1).logpmf),
    ("Poisson(0)", scipy.stats.poisson(0).logpmf),
    ("Categorical([0, 3])", scipy.stats.bernoulli(1).logpmf),
]:
    group.add(f"new distributions.{code}.logProb(x)", lambda x: logs(x.numpy()), False, x=edges)


def poisson_entropy(a):
    logs = D.Poisson(a[:, None]).log_prob(torch.arange(30000.0))
    return -(logs.exp() * logs).sum(1)


group.add("new distributions.Poisson(a).entropy()", poisson_entropy, tolerance=1e-9, a=T([1e-6, 0.7, 15.9, 16, 36, 2e4]))

# Large terms cancel in these, which float32 must not show.
for code, make, a, x in [
    ("Poisson(a)", D.Poisson, 1e6, 1000500),
    ("Gamma(a, 1)", lambda a: D.Gamma(a, 1), 1e6, 1000500),
    ("Binomial(1e6, a)", lambda a: D.Binomial(1e6, a), 0.25, 250100),
    ("StudentT(a)", D.StudentT, 1e6, 2),
]:
    rounded = lambda a, x: make(a.double()).log_prob(x.double()).float()
    group.add(f"new distributions.{code}.logProb(x)", rounded, False, a=T(a).float(), x=T(x).float())

for code in [
    "Normal(0, 0)", "Normal(NaN, 1)", "Normal(0)", "Normal([0, 0], [1, 1, 1])", "Uniform(1, 1)", "Gamma(-1, 1)", "Dirichlet(1)",
    "Bernoulli(1.5)", "Bernoulli({ probs: 0.5, logits: 0 })", "Bernoulli({ prob: 0.5 })", "Binomial(2.5, 0.5)", "Poisson(-1)",
    "Categorical([0, 0])", "Categorical([-1, -1])", "Categorical({ logits: [-Infinity] })", "MultivariateNormal([0, 0], [[1, 2], [2, 1]])",
    "MultivariateNormal([0, 0], [[1, 0.5], [0, 1]])", "MultivariateNormal([0], [[1, 0], [0, 1]])", "Dirichlet([1, 1]).logProb([1])",
]:
    group.throws(f"new distributions.{code}")
group.throws("distributions.klDivergence(new distributions.StudentT(3), new distributions.Poisson(1))")
group.save()
