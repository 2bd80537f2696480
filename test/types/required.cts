// A CommonJS project gets the same types.
import pb = require("pullback");
import nn = require("pullback/nn");

const y: pb.Tensor = new nn.Linear(2, 3).forward(pb.ones([2]));
// @ts-expect-error: a tensor is not a number
export const wrong: number = y.sum();
