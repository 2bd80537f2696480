// The ways to define a primitive. Each demands every rule, or the word that its outputs count as constant.
import type {
  BatchRule,
  DerivativeRules,
  KernelPrimitive,
  Named,
  Primitive,
  ViewPrimitive,
} from "../dispatch/primitive.js";
import type { CpuKernelName, Kernels, ViewName } from "./catalog.js";

/** The rules of both modes, or `isConstant` where no derivative passes. */
type Differentiation<Params> = DerivativeRules<Params> | { readonly isConstant: true };

type Rules<P extends Named<never>, Params> = Omit<P, "kind" | "name" | "derivative"> & Differentiation<Params>;

/** What defines a primitive with a kernel. */
export type KernelRules<Params> = Rules<KernelPrimitive<Params>, Params>;

/** The same, for a family of primitives that shares its batching rule. */
export type UnbatchedRules<Params> = Rules<Omit<KernelPrimitive<Params>, keyof BatchRule<Params>>, Params>;

/** The name of a primitive with a kernel. */
export type KernelName = keyof Kernels | CpuKernelName;

/** What the catalog says of a primitive's parameters. */
export type ParamsOf<Name extends KernelName> = Name extends keyof Kernels ? Kernels[Name] : unknown;

function derivativeOf<Params>(rules: Differentiation<Params>): DerivativeRules<Params> | null {
  if ("isConstant" in rules) return null;
  const { keep, gradient, tangent, sumOfReads, isForeign } = rules;
  return { keep, gradient, tangent, sumOfReads, isForeign };
}

/** Defines a primitive that gives other layouts of its first input. */
export function viewPrimitive<Params>(name: ViewName, rules: Rules<ViewPrimitive<Params>, Params>): Primitive<Params> {
  const { describe, view, composite, batch, close } = rules;
  return { kind: "view", name, describe, derivative: derivativeOf(rules), batch, composite, view, close };
}

/** Defines a primitive that has a kernel. */
export function kernelPrimitive<Name extends KernelName, Params extends ParamsOf<Name> = ParamsOf<Name>>(
  name: Name,
  rules: KernelRules<Params>,
): KernelPrimitive<Params> {
  // Every field is spelled out, so that all these primitives have one shape for V8.
  const { describe, batch, composite, infer, kernel, device, mayThrow, hasEffect, isRandom, fusion } = rules;
  const derivative = derivativeOf(rules);
  return {
    kind: "kernel",
    name,
    describe,
    derivative,
    batch,
    composite,
    infer,
    kernel,
    device,
    mayThrow,
    hasEffect,
    isRandom,
    updatesFirstInput: rules.updatesFirstInput,
    fusion,
  };
}

/** The batching rule of a primitive that has no inputs, and so never sees a batch. */
export const WITHOUT_INPUTS: BatchRule<unknown> = { batch: () => [] };
