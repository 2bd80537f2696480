// The tools of a module are typed, and a subclass may use their names for methods of its own.
import * as pb from "pullback";
import * as nn from "pullback/nn";

export class Own extends nn.Module {
  namedBuffers = (prefix: string): string[] => [prefix];
  apply(x: pb.Tensor, times: number): pb.Tensor {
    return x.mul(times);
  }
  namedModules(): Map<string, number> {
    return new Map();
  }
  compareStateDict(other: Own): boolean {
    return other === this;
  }
  registerForwardHook(name: string): void {
    this.namedBuffers(name);
  }
}
nn.clone(new Own()).apply(pb.ones([1]), 2) satisfies pb.Tensor;
new Own() satisfies nn.Module;

const layer = nn.skipInit(() => new nn.Linear(2, 2, { dtype: "bfloat16" }));
layer.apply((module) => module instanceof nn.Linear && nn.init.zeros(module.weight).grad).weight satisfies pb.Tensor;
layer.registerForwardHook((module, [x], output) => output.add(module.weight).add(x))();
new nn.LSTM(1, 1).registerForwardHook((_module, _inputs, [, [h]]) => h.shape);
for (const [key, module] of layer.namedModules()) module.registerForwardHook((_module, _inputs, y) => key + y.shape);
layer.compareStateDict({}).missing satisfies string[];
for (const [, x] of layer.namedBuffers()) x satisfies pb.Tensor;
// @ts-expect-error It takes a function.
layer.apply(1);

export class Hooked extends nn.Module {
  watch(): void {
    for (const [, module] of this.apply(() => {}).namedModules()) module.eval();
  }
}
