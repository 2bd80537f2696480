// Everyday reads need no casts, and the casts and checks that programs already have still compile.
import * as pb from "pullback";
import * as io from "pullback/io";
import * as linalg from "pullback/linalg";
import * as nn from "pullback/nn";

const x = pb.ones([2, 2]);
x.toArray()[0][1] + 1;
x.toArray() as string[];
x.sum().toArray() === 4;

(x.data[0] + 1) satisfies number;
Math.max(...x.data, x.getData()[0]);
for (const value of x.data) Math.abs(value);
Array.from(x.data) satisfies number[];
x.data.reduce((total, value) => total + value, 0) satisfies number;
Array.from(x.data.slice(0, 2).map((value) => 2 * value)) satisfies number[];
x.data.subarray(1).fill(0).set([1, 2]);
x.data.every((value) => Math.abs(value) < 1) satisfies boolean;
new Blob([x.data.slice()]);
x.data[0] = 1n;
x.data as BigInt64Array;
x.data as Float32Array;
let { data } = x;
if (data instanceof Float32Array) data.fill(0);
data = new Int8Array(1);

pb.grad(linalg.det)(x).shape satisfies readonly number[];
pb.grad(pb.grad(pb.tanh))(0.5).item();
pb.valueAndGrad(pb.sum)(x)[1] satisfies pb.Tensor;
pb.jacobian(linalg.inv)(x) satisfies pb.Tensor;
pb.hessian(linalg.det)(x) satisfies pb.Tensor;
pb.grad(nn.mseLoss)(x, x) satisfies pb.Tensor;
pb.grad((p: { w: pb.TensorLike; b: number[] }) => pb.sum(p.w))({ w: x, b: [1] }).b satisfies pb.Tensor[];
pb.vjp(linalg.det, x)[1](1)[0] satisfies pb.Tensor;
pb.jvp(linalg.det, [x], [x])[1] satisfies pb.Tensor;
pb.vmap(linalg.det)(x) satisfies pb.Tensor;

const sequential = new nn.Sequential(new nn.Linear(2, 2), { forward: (y) => y.relu() });
sequential.layers[0]?.parameters().map((parameter) => parameter.grad.size);
for (const layer of sequential.layers) layer.eval().forward(x);
sequential.layers.push({ forward: (y: pb.Tensor) => y });
sequential.layers[0] = new nn.ReLU();
(sequential.layers[0] as nn.Linear).weight satisfies pb.Tensor;
sequential.layers satisfies nn.Layer[];

declare const path: string;
const contents = await io.load(path);
contents.weight?.shape satisfies readonly number[] | undefined;
sequential.loadStateDict(contents);
if (contents instanceof pb.Tensor) contents.add(1);
else contents.weight?.add(1);
contents satisfies io.Contents;
((await io.load(path)) as pb.Tensor).add(1);
x.add(await io.load(path));
