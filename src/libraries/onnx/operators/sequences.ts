import type { Tensor } from "../../../index.js";
import * as pb from "../../../index.js";
import { type NodeCall, type Operators, reading, Sequence, withTraits } from "../operator.js";
import { evenLengths, partsOf } from "./shapes.js";

function itemsOf(node: NodeCall): readonly Tensor[] {
  const [sequence] = node.inputs;
  if (sequence instanceof Sequence) return sequence.items;
  throw node.fail`its first input must be a sequence`;
}

/** A position in a list, from 0 to `most`. A negative one counts from the end. */
function positionIn(node: NodeCall, input: number, most: number, fallback?: number): number {
  const [given, { length }] = [node.scalar(input, fallback), itemsOf(node)];
  if (given >= -length && given <= most) return given < 0 ? given + length : given;
  throw node.fail`a sequence of ${length} has no position ${given}`;
}

function splitToSequence(node: NodeCall, x: Tensor, split?: Tensor): Sequence {
  const axis = node.axis(x, 0);
  const length = x.shape[axis];
  if (split?.ndim === 1) return new Sequence(partsOf(node, x, axis, node.requiredNumbers(1)));
  const size = node.scalar(1, 1);
  if (size < 1) throw node.fail`the parts cannot have a length of ${size}`;
  const parts = partsOf(node, x, axis, evenLengths(length, size, Math.ceil(length / size)));
  return new Sequence(split || node.flag("keepdims", true) ? parts : parts.map((part) => part.squeeze(axis)));
}

/** Lists of tensors and optional values, inside a graph. */
export const SEQUENCES: Operators = {
  // A sequence is never known, since its items could then not follow the model to a GPU.
  SequenceEmpty: withTraits({ isVolatile: true }, () => new Sequence([])),
  SequenceConstruct: withTraits({ isVolatile: true }, (_, ...items) => new Sequence(items)),
  SplitToSequence: withTraits({ isVolatile: true, reads: [1] }, splitToSequence),
  SequenceLength: withTraits({ isOfShapes: true }, (node) => pb.tensor(itemsOf(node).length, { dtype: "int64" })),
  SequenceAt: reading([1], (node) => itemsOf(node)[positionIn(node, 1, itemsOf(node).length - 1)]),
  SequenceInsert: reading([2], (node, _, item) => {
    const items = itemsOf(node);
    return new Sequence(items.toSpliced(positionIn(node, 2, items.length, items.length), 0, item));
  }),
  SequenceErase: reading([1], (node) => {
    const items = itemsOf(node);
    return new Sequence(items.toSpliced(positionIn(node, 1, items.length - 1, -1), 1));
  }),
  ConcatFromSequence: (node) => (node.flag("new_axis") ? pb.stack : pb.concatenate)(itemsOf(node), node.number("axis")),
  OptionalHasElement: withTraits({ isOfShapes: true }, (node) => pb.tensor(node.inputs[0] !== undefined)),
  OptionalGetElement: (_, x) => x,
};
