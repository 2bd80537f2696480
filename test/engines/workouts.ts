import * as pb from "pullback";
import * as fft from "pullback/fft";
import * as linalg from "pullback/linalg";
import * as nn from "pullback/nn";

/** Runs maps, copies and reductions in the dtypes that are narrower than a lane, or are not floats. */
function runEveryDtype(): void {
  for (const dtype of [
    "bool",
    "uint8",
    "int8",
    "int16",
    "int32",
    "int64",
    "float16",
    "bfloat16",
    "complex64",
  ] as const) {
    const x = pb.rand([37, 75]).mul(9).astype(dtype);
    for (const view of [x, x.T, x.get("::-1", "::-1"), x.get(":", "::2"), x.reshape(925, 3)]) {
      view.clone();
      view.add(view).astype("complex128");
      view.sum(0);
      view.any(1);
      if (dtype !== "complex64") view.argmax(1);
    }
    if (dtype !== "float16" && dtype !== "bfloat16") continue;
    const y = pb.rand([37, 75], { dtype, requiresGrad: true });
    nn.layerNorm(y, [75], { weight: x.get(0) })
      .softmax()
      .logSoftmax()
      .sum()
      .backward();
  }
}

/** Runs each family of kernels, forward and backward, on sizes that end inside a vector. */
export function runEveryKernel(dtypes: readonly pb.DType[] = ["float32", "float64"]): void {
  runSequenceKernels();
  runEveryDtype();
  runProductKernels();
  for (const dtype of dtypes) {
    const make = (...shape: number[]) => pb.rand(shape, { dtype, requiresGrad: true });
    const [x, images] = [make(37, 75), make(2, 4, 11, 35)];
    const results = [
      ...[
        x.sin(),
        x.add(1).log().pow(1.5),
        x.erf().tanh(),
        x.T.add(make(37)),
        x.get("::-1", "::2").exp(),
        x.astype("float32"),
        x.arctan2(make(75)),
      ],
      ...[
        x.mul(x.greater(0.5)),
        x.add(x.mul(9).astype("int32")),
        pb.complex(x, x).square().abs(),
        x.sum(0),
        x.max(1),
        x.take(x.argmax(0), 0),
      ],
      ...[
        x.matmul(x.T),
        x.T.matmul(x),
        nn.linear(x, make(13, 75), make(13)),
        x.matmul(make(75)),
        x.get(":2").matmul(make(75, 9)),
      ],
      ...[
        x.softmax(),
        x.logSoftmax(),
        nn.crossEntropy(x, pb.arange(37).add(38)),
        nn.layerNorm(x, [75], { weight: make(75), bias: make(75) }),
      ],
      new nn.BatchNorm2d(4).astype(dtype).forward(images),
      ...[1, 2, 3].flatMap((stride) => [
        nn.conv2d(images, make(7, 4, 3, 3), make(7), { stride }),
        nn.maxPool2d(images, 2, { stride }),
        nn.avgPool2d(images, 3, { stride }),
      ]),
      ...[1, 2].flatMap((stride) => [
        nn.conv2d(images, make(7, 4, 3, 3), make(7), { stride, padding: 1 }),
        nn.conv2d(images, make(4, 1, 3, 3), make(4), { stride, padding: 2, groups: 4 }),
        nn.convTranspose2d(images, make(4, 3, 3, 3), make(3), { stride, padding: 1 }),
        nn.maxPool2d(images, 3, { stride, padding: 1 }),
      ]),
      nn.conv2d(make(1, 17, 13, 13), make(19, 17, 3, 3), make(19), { padding: 1 }),
      nn.conv2d(make(1, 67, 7, 7), make(9, 67, 1, 1), make(9)),
      nn.scaledDotProductAttention(images, images, images, { isCausal: true }),
      ...[make(11, 11).greater(0.2), make(11).detach()].map((attnMask) =>
        nn.scaledDotProductAttention(images, images, images, { attnMask }),
      ),
      ...[
        fft.fft2(x).abs(),
        fft.irfft(fft.rfft(images)),
        linalg.inv(make(75, 75)),
        linalg.solve(pb.complex(make(37, 37), 1), make(37, 11)).abs(),
        linalg.svd(pb.complex(x, x.square()))[1],
        linalg.eigvals(make(99, 99)).abs(),
        linalg.inv(make(37, 5, 5)),
        pb.convolve(make(1500), make(5)),
        linalg.qr(make(37, 5, 3))[0],
        nn.interpolate(images, { scaleFactor: [0.7, 1.5], mode: "bicubic" }),
        linalg.svd(x)[1],
        linalg.eigh(x.matmul(x.T))[0],
      ],
    ];
    for (const y of results) y.mul(y).sum().backward();
  }
}

/** Sorts, scans, moves by index and draws, for each size of element. */
function runSequenceKernels(): void {
  for (const dtype of ["uint8", "float16", "int32", "int64", "float32", "float64"] as const) {
    const [x, picks] = [pb.randn([37, 75]).mul(9).astype(dtype), pb.randint(0, 37, [37, 75], { dtype })];
    for (const axis of [0, 1]) {
      pb.searchsorted(x.sort(axis).sort(), x);
      x.argsort(axis);
      x.cumsum(axis);
      pb.cummax(x, axis);
      x.scatterAdd(picks, x.takeAlongAxis(picks, axis), axis);
    }
    x.nonzero();
    x.flatten().topk(3);
    x.set(x.take(picks.get(0), 0), picks.get(0))
      .set(1, picks, picks)
      .pad(1);
  }
  pb.zeros([99, 75], { dtype: "float16" }).scatterAdd(pb.randint(0, 99, [37, 75]), 1, 0);
  for (const dtype of ["int8", "int64", "float32"] as const) pb.arange(-1, 100, 0.1, { dtype });
  pb.rand([1101, 3]).add(pb.rand([3]));
  pb.rand([1023]);
  for (const dtype of ["float32", "float64"] as const) pb.rand([33_001], { dtype }).sort().add(pb.arange(33_001));
}

/** Products of narrow, integer and complex factors, quantized layers, and attention over a cache. */
function runProductKernels(): void {
  for (const dtype of ["int8", "int64", "float16", "bfloat16", "complex64"] as const) {
    const make = (...shape: number[]) => pb.rand(shape).mul(9).astype(dtype);
    for (const rows of [1, 11]) for (const b of [make(74, 37), make(37, 74).T]) make(rows, 74).matmul(b);
    make(33, 3, 5).matmul(make(33, 5, 7));
    make(301).dot(make(301));
  }
  pb.rand([35, 74]).matmul(pb.rand([74, 37], { dtype: "bfloat16" }));
  for (const bits of [4, 8] as const) {
    new nn.QuantizedLinear(new nn.Linear(1030, 67), { bits }).forward(pb.rand([65, 1030]));
    for (const groupSize of [8, 32, 256]) {
      const table = new nn.QuantizedEmbedding(new nn.Embedding(53, 75), { bits, groupSize });
      table.forward([52, 0]);
      for (const rows of [1, 7]) table.asLinear(pb.rand([rows, 75], { requiresGrad: true })).backward();
    }
  }
  for (const queries of [1, 35]) {
    const [q, cache] = [
      [4, queries, 10],
      [2, 75, 10],
    ].map((shape) => pb.rand(shape, { dtype: "bfloat16", requiresGrad: true }));
    const attnMask = pb.arange(75).sub(pb.arange(queries).unsqueeze(1)).mod(70).less(5);
    nn.scaledDotProductAttention(q, cache, cache, { attnMask, dropoutP: 0.1, enableGqa: true }).backward();
  }
}
