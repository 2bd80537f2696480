// Moves convolutions that nothing differentiates to the kernels for packed weights and images with their channels last,
// and keeps that layout through the calls between them.

import { type Shape, sameShape, sizeOf } from "../../core/shape.js";
import { NO_ARRAY, Storage } from "../../core/storage.js";
import { isWhole, storagesOf, type View, wholeView } from "../../core/view.js";
import { copying } from "../../formulas/mapping.js";
import { suitsChannelwise } from "../../kernels/windows/channels-last/channelwise.js";
import { type Method, methodFor, packedShapeFor } from "../../kernels/windows/channels-last/convolution.js";
import { channelsLastView, isChannelsLast } from "../../kernels/windows/channels-last/layout.js";
import { runsInLanes } from "../../kernels/windows/epilogue.js";
import type { FusedOps } from "../../primitives/catalog.js";
import { channelwisePooling, packedConvolution, packing } from "../../primitives/channels-last.js";
import { mapPrimitive } from "../../primitives/map.js";
import { type Graph, type GraphCall, keptBy, type Value } from "../graph.js";
import { withoutDeadCalls } from "./prune.js";

/** Where a larger share of the convolutions must stay row-major, the copies around those cost more than the rest gains. */
const MOST_LEFT_BEHIND = 0.25;

const isCallOf = <Name extends keyof FusedOps>(name: Name, call: GraphCall): call is GraphCall<FusedOps[Name]> =>
  call.primitive.name === name;

const isOnCpu = ({ storage }: Value): boolean => storage.device === "cpu";

/** The elements that a view names in row-major images, in a copy with the channels last; `null` if no view does. */
function viewOfCopy(view: View, copy: View): View | null {
  const [, channels, height, width] = copy.shape;
  const pixels = height * width;
  const [channel, pixel] = [Math.floor(view.offset / pixels) % channels, view.offset % pixels];
  const [lowest, highest] = [0, 1].map(() => [0, channel, pixel]);
  const steps = view.steps.map((step, axis) => {
    const along = step % (channels * pixels) === 0 ? 0 : step % pixels === 0 ? 1 : 2;
    const distance = along === 1 ? step / pixels : step;
    (step < 0 ? lowest : highest)[along] += distance * (view.shape[axis] - 1);
    return along === 2 ? step * channels : distance;
  });
  if (Math.min(lowest[1], lowest[2]) < 0 || highest[1] >= channels || highest[2] >= pixels) return null;
  const offset = view.offset - (view.offset % (channels * pixels)) + pixel * channels + channel;
  return view.dtype === copy.dtype ? { ...view, storage: copy.storage, steps, offset } : null;
}

class Rearranger {
  private readonly calls: GraphCall[] = [];
  /** The images that took the place of each storage. That is still filled, by a copy which goes if nothing reads it. */
  private readonly moved = new Map<Storage, View>();
  private readonly isKept: (storage: Storage) => boolean;
  /** What the graph returns, or the kernel of a window's gradient reads. */
  private readonly saved: ReadonlySet<Storage>;
  private readonly read: ReadonlySet<Storage>;

  constructor(private readonly graph: Graph) {
    const gradients = graph.calls.filter(({ primitive }) => /(convolution|pooling) gradient$/.test(primitive.name));
    this.isKept = keptBy(graph);
    this.saved = new Set(storagesOf([...graph.outputs, ...gradients.flatMap(({ inputs }) => inputs)]));
    this.read = new Set(storagesOf([...graph.outputs, ...graph.calls.flatMap(({ inputs }) => inputs)]));
  }

  run(): GraphCall[] {
    for (const given of this.graph.calls) {
      const inputs = given.inputs.map((view) => {
        const copy = given.primitive.kind !== "graph" && this.moved.get(view.storage);
        return (copy && viewOfCopy(view, copy)) || view;
      });
      const call = { ...given, inputs };
      const rewritten = this.mayMoveOutputs(call) && this.rewritten(call);
      if (rewritten) this.addWithChannelsLast(rewritten);
      else this.calls.push(call);
    }
    return this.calls;
  }

  private mayMoveOutputs({ outputs, isInPlace }: GraphCall): boolean {
    const isImages = (y: Value): boolean => y.shape.length === 4 && isWhole(y) && y.storage.size > 0 && isOnCpu(y);
    return !isInPlace && outputs.every((y) => isImages(y) && !this.graph.overwritten.has(y.storage));
  }

  /** The call as it is when it writes its channels last, or `null` if it should not. */
  private rewritten(call: GraphCall): GraphCall | null {
    const { primitive, inputs, outputs } = call;
    if (isCallOf("convolution", call)) {
      const method = this.methodOf(call);
      return method && this.withPackedWeight(call, method);
    }
    const arrives = (x: View): boolean => x.shape[1] > 1 && x.steps[1] === 1 && x.steps[3] > 1;
    if (isCallOf("pooling", call)) {
      const suits = inputs[0].dtype === "float32" && arrives(inputs[0]) && suitsChannelwise(call.params);
      return suits && !this.read.has(outputs[1]?.storage)
        ? { ...call, primitive: channelwisePooling, outputs: [outputs[0]] }
        : null;
    }
    if (primitive.name === "concatenate") return inputs.some(arrives) ? call : null;
    const leads = (x: View): boolean => sameShape(x.shape, outputs[0].shape) && arrives(x);
    return primitive === mapPrimitive && inputs.some(leads) && !storagesOf(outputs).some(this.isKept) ? call : null;
  }

  private methodOf({ inputs: [x, weight], outputs, params }: GraphCall<FusedOps["convolution"]>): Method | null {
    if (x.dtype !== "float32" || this.graph.overwritten.has(weight.storage)) return null;
    if (params.epilogue && !runsInLanes(params.epilogue)) return null;
    const isSaved = ({ storage }: Value): boolean => this.saved.has(storage);
    const isTrained = [x, weight].some(isSaved) || (outputs.some(isSaved) && !isChannelsLast(x));
    return isTrained ? null : methodFor(params, x.shape, weight.shape);
  }

  private withPackedWeight(call: GraphCall<FusedOps["convolution"]>, method: Method): GraphCall {
    const weight = call.inputs[1];
    const packed = freshView(packedShapeFor(method, weight.shape));
    this.calls.push({ ...call, primitive: packing, params: method, inputs: [weight], outputs: [packed] });
    return {
      ...call,
      primitive: packedConvolution,
      params: { ...call.params, method },
      inputs: call.inputs.with(1, packed),
    };
  }

  private addWithChannelsLast(call: GraphCall): void {
    const outputs = call.outputs.map(({ dtype, shape }) => channelsLastView(freshView(shape, dtype).storage, shape));
    this.calls.push({ ...call, outputs });
    for (const [i, y] of call.outputs.entries()) {
      this.moved.set(y.storage, outputs[i]);
      this.calls.push({
        ...call,
        primitive: mapPrimitive,
        params: copying(y.dtype),
        inputs: [outputs[i]],
        outputs: [y],
      });
    }
  }
}

const freshView = (shape: Shape, dtype: View["dtype"] = "float32"): View =>
  wholeView(new Storage(dtype, sizeOf(shape), NO_ARRAY), shape);

/** An optimized graph in that form, or the very same graph where it would gain nothing. No pass may follow this one. */
export function withChannelsLast(graph: Graph): Graph {
  const calls = new Rearranger(graph).run();
  const packed = calls.filter(({ primitive }) => primitive === packing).length;
  const unsuited = graph.calls.filter(
    (call) => isCallOf("convolution", call) && !methodFor(call.params, call.inputs[0].shape, call.inputs[1].shape),
  ).length;
  return packed > 0 && unsuited <= MOST_LEFT_BEHIND * (packed + unsuited)
    ? withoutDeadCalls(graph.with({ calls }))
    : graph;
}
