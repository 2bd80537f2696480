// Compiled against the built types, never run.
import * as pb from "pullback";
import {
  combine,
  contract,
  Dim,
  type NamedTensor,
  named,
  permute,
  rangeOverDim,
  reduce,
  softmax,
} from "pullback/named";

const [batch, feature] = [new Dim("batch", 2), new Dim("feature", 8)];
const time = new Dim("time", 5, { lengths: named(pb.tensor([5, 3], { dtype: "int32" }), [batch]) });
const x = named(pb.zeros([2, 5], { requiresGrad: true }), [batch, time]);
const w = named(pb.zeros([5, 8]), [time, feature]);

reduce(x, { mode: "sum", axis: time }) satisfies NamedTensor<"batch">;
contract(x, w, [time]) satisfies NamedTensor<"batch" | "feature">;
softmax(combine(combine(x, "add", rangeOverDim(feature)), "mul", 2), feature).rawTensor satisfies pb.Tensor;
permute(x, [time, batch]).rawTensor = pb.zeros([5, 2]);

// @ts-expect-error x has no feature.
reduce(x, { mode: "sum", axis: feature });
// @ts-expect-error Nor in a list.
reduce(x, { mode: "sum", axis: [batch, feature] });
// @ts-expect-error The first reduction took time away.
reduce(reduce(x, { mode: "max", axis: time }), { mode: "sum", axis: time });
// @ts-expect-error w has no batch.
contract(x, w, batch);
// @ts-expect-error x has no feature.
softmax(x, feature);
// @ts-expect-error The kind is spelled truediv.
combine(x, "div", w);
