import * as pb from "pullback";
import * as nn from "pullback/nn";
import * as optim from "pullback/optim";
import { expect, test } from "vitest";

class Momentum extends optim.Optimizer {
  step() {
    for (const group of this.groups) {
      for (const p of group.params) {
        const velocity = this.bufferFor(p, "velocity");
        velocity.set(velocity.mul(0.5).add(p.grad!));
        pb.noGrad(() => p.set(p.sub(velocity.mul(this.rateOf(group)))));
      }
    }
  }
}

const MAKERS = {
  "a subclass": (groups: any) => new Momentum(groups, { lr: 1 }),
  SGD: (groups: any) => new optim.SGD(groups, { lr: 1, momentum: 0.5 }),
};

test.each(Object.entries(MAKERS))("%s scales a group's rate, compiles, and resumes", (_, make) => {
  const [slow, fast] = [nn.parameter([0]), nn.parameter([0])];
  const [first, second] = [0.25, undefined].map((lrScale) => make([{ params: [slow], lrScale }, { params: [fast] }]));
  const stepOf = (optimizer: optim.Optimizer) =>
    pb.compile(() => (optimizer.zeroGrad(), slow.add(fast).sum().backward(), optimizer.step()));
  const step = stepOf(first);
  step();
  first.lr = 2;
  step();
  expect([slow.item(), fast.item()]).toEqual([-1, -4]);
  stepOf(second.loadStateDict(first.stateDict()))();
  expect([slow.item(), fast.item()]).toEqual([-1.875, -7.5]);
});
