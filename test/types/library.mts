// A package that is built on Pullback: every type that it infers must have a name in its own declarations.
import * as pb from "pullback";
import { batches } from "pullback/data";
import * as nn from "pullback/nn";
import * as optim from "pullback/optim";

export class Block extends nn.Module {
  scale = nn.parameter(pb.ones([4]));
  activations = [pb.relu, nn.silu];
  merge = pb.add;
  pool = pb.mean;
  conv;

  constructor(options?: nn.ConvOptions) {
    super();
    this.conv = new nn.Conv2d(4, 4, 3, options);
  }

  forward(x: pb.Tensor) {
    return this.pool(this.merge(x, this.conv.forward(x)));
  }
}

export const [model, criterion] = [new Block(), nn.mseLoss];
export const loader = batches([pb.ones([2]), pb.ones([2])], { size: 1 });
export const stepFor = (net: nn.Module & nn.Layer, optimizer: optim.Optimizer) =>
  pb.compile((x) => {
    criterion(net.forward(x), 0).backward();
    optimizer.step();
  });
export const steps = [optim.SGD, optim.AdamW, optim.RMSprop].map((Method) => stepFor(model, new Method([model.scale])));
export const { groups } = new optim.Adam(model.parameters());
export const slope = pb.grad((p: { w: pb.Tensor }) => p.w.sum());
export const [state, parts] = [model.stateDict(), model.scale.split(2, 0)];
