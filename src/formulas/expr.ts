import { type DType, isInexact } from "../core/dtype.js";
import { FUNCTIONS, type FunctionName } from "./functions.js";

/** A function from the table, a conversion, or a leaf: a tensor's element, a bare number of the call, a constant. */
export type ExprOp = FunctionName | "cast" | "bitcast" | "input" | "scalar" | "constant";

/** An expression, or a constant of the dtype beside it. */
export type ExprLike = Expr | number;

/** One real number computed from one element of each operand. A function's arguments share one dtype. */
export class Expr {
  constructor(
    readonly op: ExprOp,
    readonly dtype: DType,
    readonly args: readonly Expr[] = [],
    /** A leaf's index, or a constant's value. */
    readonly value = 0,
    /** 1 for the imaginary part of a complex input. */
    readonly part = 0,
  ) {}

  /** Whether a derivative can pass through it. */
  get isSmooth(): boolean {
    return isInexact(this.dtype);
  }

  /** `value` as an expression of this one's dtype. */
  like(value: ExprLike): Expr {
    return typeof value === "number" ? constant(value, this.dtype) : value;
  }

  /** Applies a function from the table, with this as its first argument. */
  call(name: FunctionName, ...others: ExprLike[]): Expr {
    const dtype = FUNCTIONS[name].isTest ? "bool" : this.dtype;
    return new Expr(name, dtype, [this, ...others.map((other) => this.like(other))]);
  }

  /** Converts as `astype` does. */
  cast(dtype: DType): Expr {
    return dtype === this.dtype ? this : new Expr("cast", dtype, [this]);
  }

  /** The same bits, as another real dtype of the same size that is not bool. A NaN may turn into another NaN. */
  bitcast(dtype: DType): Expr {
    return dtype === this.dtype ? this : new Expr("bitcast", dtype, [this]);
  }

  /** `set` where this bool holds, else `unset`. One of the two must be an expression. */
  select(set: ExprLike, unset: ExprLike): Expr {
    const typed = (typeof set === "number" ? unset : set) as Expr;
    return new Expr("where", typed.dtype, [this, typed.like(set), typed.like(unset)]);
  }

  add(other: ExprLike): Expr {
    return this.call("add", other);
  }
  sub(other: ExprLike): Expr {
    return this.call("sub", other);
  }
  mul(other: ExprLike): Expr {
    return this.call("mul", other);
  }
  /** This times `factor`, plus `term`, for floats. It may be rounded only once. */
  mulAdd(factor: ExprLike, term: ExprLike): Expr {
    return this.call("mulAdd", factor, term);
  }
  div(other: ExprLike): Expr {
    return this.call("div", other);
  }
  neg(): Expr {
    return this.call("neg");
  }
  abs(): Expr {
    return this.call("abs");
  }
  square(): Expr {
    return this.mul(this);
  }
  sqrt(): Expr {
    return this.call("sqrt");
  }
  exp(): Expr {
    return this.call("exp");
  }
  log(): Expr {
    return this.call("log");
  }
  /** `value` minus this. */
  rsub(value: number): Expr {
    return this.like(value).sub(this);
  }
  reciprocal(): Expr {
    return this.like(1).div(this);
  }
  equal(other: ExprLike): Expr {
    return this.call("equal", other);
  }
  less(other: ExprLike): Expr {
    return this.call("less", other);
  }
  lessEqual(other: ExprLike): Expr {
    return this.call("lessEqual", other);
  }
  greater(other: ExprLike): Expr {
    return this.like(other).less(this);
  }
  greaterEqual(other: ExprLike): Expr {
    return this.like(other).lessEqual(this);
  }
  isNaN(): Expr {
    return this.call("notEqual", this);
  }
  and(other: Expr): Expr {
    return this.call("and", other);
  }
  or(other: Expr): Expr {
    return this.call("or", other);
  }
  not(): Expr {
    return this.call("not");
  }
}

/** A number that is part of the formula, and so of its kernel. */
export const constant = (value: number, dtype: DType): Expr => new Expr("constant", dtype, [], value);

/** The bare number at `index` of those passed with each call. */
export const scalar = (index: number, dtype: DType): Expr => new Expr("scalar", dtype, [], index);
