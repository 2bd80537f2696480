// The primitives that write images with their channels last. Only the last pass over a graph makes calls of them, with
// their outputs given, so they have kernels and no rules.
import type { KernelPrimitive } from "../dispatch/primitive.js";
import { slideChannelwise } from "../kernels/windows/channels-last/channelwise.js";
import { type Method, packedConvolutionKernel, packingKernel } from "../kernels/windows/channels-last/convolution.js";
import { PixelResults } from "../kernels/windows/channels-last/results.js";
import type { CpuKernelName, FusedOps } from "./catalog.js";
import { kernelPrimitive, WITHOUT_INPUTS } from "./define.js";

const bareKernel = <Params>(name: CpuKernelName, kernel: KernelPrimitive<Params>["kernel"]): KernelPrimitive<Params> =>
  kernelPrimitive<CpuKernelName, Params>(name, { ...WITHOUT_INPUTS, isConstant: true, infer: () => [], kernel });

/** Lays out a convolution's weight for a method. */
export const packing = /* @__PURE__ */ bareKernel<Method>("pack filters", ([weight], [packed], method) =>
  packingKernel(method, weight, packed),
);

/** A convolution whose weight has been packed. */
export const packedConvolution = /* @__PURE__ */ bareKernel<FusedOps["convolution"] & { readonly method: Method }>(
  "packed convolution",
  (inputs, outputs, { hasBias, epilogue, method, ...convolution }) => {
    const [operands, rest] = [inputs.slice(0, hasBias ? 3 : 2), inputs.slice(hasBias ? 3 : 2)];
    packedConvolutionKernel(method, convolution, operands, outputs, epilogue && { ...epilogue, inputs: rest });
  },
);

/** Pooling that notes no winners. */
export const channelwisePooling = /* @__PURE__ */ bareKernel<FusedOps["pooling"]>(
  "channelwise pooling",
  ([x], outputs, pooling) => slideChannelwise(pooling, x, pooling.kind, new PixelResults(outputs)),
);
