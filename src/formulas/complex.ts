// Complex functions as pairs of real expressions. So they need no kernels of their own, and differentiating the
// pair by the real rules gives PyTorch's complex gradient, dL/dre + i dL/dim.
import { complexOf, type DType, isComplex, realOf } from "../core/dtype.js";
import { constant, type Expr, type ExprLike } from "./expr.js";
import { arcsinh } from "./special/elementary.js";

/** What a formula takes and gives for one element. */
export type Value = Expr | Complex;

/** `part × size`, in which a part of 0 stays 0 even where the size has overflowed. */
const stretched = (part: Expr, size: Expr): Expr =>
  part.mul(part.equal(0).and(size.abs().equal(Infinity)).select(1, size));

/** A complex number in a formula. */
export class Complex {
  readonly im: Expr;

  constructor(
    readonly re: Expr,
    im: ExprLike,
  ) {
    this.im = re.like(im);
  }

  get dtype(): DType {
    return complexOf(this.re.dtype);
  }

  /** A real constant of this one's dtype. */
  like(value: number): Complex {
    return new Complex(this.re.like(value), 0);
  }
  /** Applies a real function to both parts. */
  map(change: (part: Expr) => Expr): Complex {
    return new Complex(change(this.re), change(this.im));
  }
  /** This where the bool holds, else `other`. */
  where(holds: Expr, other: Complex): Complex {
    return new Complex(holds.select(this.re, other.re), holds.select(this.im, other.im));
  }
  add(other: Complex): Complex {
    return new Complex(this.re.add(other.re), this.im.add(other.im));
  }
  sub(other: Complex): Complex {
    return new Complex(this.re.sub(other.re), this.im.sub(other.im));
  }
  mul({ re, im }: Complex): Complex {
    return new Complex(this.re.mul(re).sub(this.im.mul(im)), this.re.mul(im).add(this.im.mul(re)));
  }
  div(other: Complex): Complex {
    // Scaled, so that squaring the divisor cannot overflow. The scale cancels, and so needs no derivative.
    const scale = other.re.abs().call("maximum", other.im.abs()).call("stopGradient");
    const direction = (part: Expr): Expr => part.abs().equal(Infinity).select(part.call("sign"), part.div(scale));
    const unit = this.like(1).where(scale.equal(0), other.map(direction));
    const half = unit.conj().map((part) => part.mul(0.5));
    return this.mul(half).map((part) => part.div(unit.mul(half).re).div(scale));
  }
  neg(): Complex {
    return this.map((part) => part.neg());
  }
  conj(): Complex {
    return new Complex(this.re, this.im.neg());
  }
  timesI(): Complex {
    return new Complex(this.im.neg(), this.re);
  }
  overI(): Complex {
    return new Complex(this.im, this.re.neg());
  }
  square(): Complex {
    return new Complex(this.re.sub(this.im).mul(this.re.add(this.im)), this.re.mul(this.im).mul(2));
  }
  reciprocal(): Complex {
    return this.like(1).div(this);
  }
  abs(): Expr {
    return this.re.call("hypot", this.im);
  }
  angle(): Expr {
    return this.im.call("arctan2", this.re);
  }
  equal(other: Complex): Expr {
    return this.re.equal(other.re).and(this.im.equal(other.im));
  }
  isZero(): Expr {
    return this.equal(this.like(0));
  }
  /** This times a factor, a half or 1, that keeps its size from overflowing. */
  private inRange(): [shrunk: Complex, factor: Expr] {
    const factor = this.re.abs().greater(1e30).select(0.5, this.re.like(1));
    return [this.map((part) => part.mul(factor)), factor];
  }
  sign(): Complex {
    const [shrunk] = this.inRange();
    const size = this.isZero().select(1, shrunk.abs());
    return this.like(0).where(
      this.isZero(),
      shrunk.map((part) => part.div(size)),
    );
  }
  sqrt(): Complex {
    const isLeft = this.re.less(0);
    // A quarter of a large number has a size that cannot overflow.
    const shrink = this.re.abs().add(this.im.abs()).greater(1).select(0.5, this.re.like(1));
    const shrunk = this.map((part) => part.mul(shrink.square()));
    const larger = shrunk.abs().add(isLeft.select(shrunk.re.neg(), shrunk.re)).mul(0.5).sqrt().div(shrink);
    const smaller = this.im.div(larger.equal(0).select(1, larger.mul(2)));
    const side = this.im.less(0).or(this.im.reciprocal().less(0)).select(-1, this.im.like(1)); // -0 is below the cut.
    return new Complex(smaller.mul(side), larger.mul(side)).where(isLeft, new Complex(larger, smaller));
  }
  exp(): Complex {
    // In two steps, since a part may fit where the size does not.
    const root = this.re.mul(0.5).exp();
    return new Complex(this.im.call("cos"), this.im.call("sin")).map((part) => stretched(stretched(part, root), root));
  }
  sigmoid(): Complex {
    const isLeft = this.re.less(0);
    const small = this.where(isLeft, this.neg()).exp();
    return small.where(isLeft, this.like(1)).div(small.add(this.like(1)));
  }
  expm1(): Complex {
    const halfSine = this.im.mul(0.5).call("sin");
    const re = this.re.call("expm1").mul(this.im.call("cos")).sub(halfSine.square().mul(2));
    return new Complex(this.re.less(1).select(re, this.exp().re.sub(1)), this.exp().im);
  }
  log(): Complex {
    const [shrunk, factor] = this.inRange();
    return new Complex(
      shrunk
        .abs()
        .log()
        .sub(factor.less(1).select(-Math.LN2, factor.like(0))),
      this.angle(),
    );
  }
  log1p(): Complex {
    const isSmall = this.abs().less(0.5);
    const { re, im } = this.where(isSmall, this.like(0));
    const whole = new Complex(this.re.add(1), this.im).log();
    return new Complex(isSmall.select(re.mul(re.add(2)).add(im.square()).call("log1p").mul(0.5), whole.re), whole.im);
  }
  pow(exponent: Complex): Complex {
    const power = this.like(1).where(this.isZero(), this).log().mul(exponent).exp();
    const atZero = new Complex(
      exponent.isZero().select(1, this.re.like(0).call("pow", exponent.re.call("stopGradient"))),
      0,
    );
    return atZero.where(this.isZero(), power);
  }
  sinh(): Complex {
    return new Complex(
      this.re.call("sinh").mul(this.im.call("cos")),
      stretched(this.im.call("sin"), this.re.call("cosh")),
    );
  }
  cosh(): Complex {
    return new Complex(
      this.re.call("cosh").mul(this.im.call("cos")),
      stretched(this.im.call("sin"), this.re.call("sinh")),
    );
  }
  tanh(): Complex {
    const real = this.re.call("tanh");
    const imaginary = this.im.call("tan");
    // 1 − real², which in that form would cancel.
    const rest = this.re.mul(2).call("sigmoid").mul(this.re.mul(-2).call("sigmoid")).mul(4);
    const divisor = real.mul(imaginary).square().add(1);
    return new Complex(real.mul(imaginary.square().add(1)), imaginary.mul(rest)).map((part) => part.div(divisor));
  }
  /** √(1 − z) and √(1 + z). Kahan's forms in them stay accurate far from the origin and on the right side of the cuts. */
  private legs(): [minus: Complex, plus: Complex] {
    return [new Complex(this.re.rsub(1), this.im.neg()).sqrt(), new Complex(this.re.add(1), this.im).sqrt()];
  }
  arcsin(): Complex {
    const [minus, plus] = this.legs();
    return new Complex(this.re.call("arctan2", minus.mul(plus).re), arcsinh(minus.conj().mul(plus).im));
  }
  arccos(): Complex {
    const [minus, plus] = this.legs();
    return new Complex(minus.re.call("arctan2", plus.re).mul(2), arcsinh(plus.conj().mul(minus).im));
  }
  arccosh(): Complex {
    const angle = this.arccos();
    const isBelow = this.re.like(1).call("copysign", this.im).less(0);
    return angle.overI().where(isBelow, angle.timesI());
  }
  arctan(): Complex {
    const turned = this.timesI();
    return turned
      .log1p()
      .sub(turned.neg().log1p())
      .overI()
      .map((part) => part.mul(0.5));
  }
}

/** The one or two real expressions of a value. */
export const partsOf = (value: Value): readonly Expr[] => (value instanceof Complex ? [value.re, value.im] : [value]);

/** The value of a dtype whose parts `part` gives. */
export function fromParts(dtype: DType, part: (index: number) => Expr): Value {
  return isComplex(dtype) ? new Complex(part(0), part(1)) : part(0);
}

/** Converts as `astype` does. A complex number gives its real part to a real dtype, but counts whole for bool. */
export function castValue(value: Value, dtype: DType): Value {
  if (value instanceof Complex && dtype === "bool") return value.isZero().not();
  const [parts, real] = [partsOf(value), realOf(dtype)];
  return fromParts(dtype, (index) => parts[index]?.cast(real) ?? constant(0, real));
}
