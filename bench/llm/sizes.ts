/** The sizes of SmolLM2-135M, which the language-model rows use with random weights. */
export const SIZES = {
  layers: 30,
  width: 576,
  heads: 9,
  keyHeads: 3,
  hidden: 1536,
  vocabulary: 49_152,
  slots: 2048,
} as const;

/** The tokens of a prompt, or of a training step. */
export const PROMPT_LENGTH = 256;
/** How many tokens follow the prompt before decoding starts there again. */
export const DECODED_LENGTH = 64;

/** How weights are stored: as bfloat16, or quantized to 8 or 4 bits. */
export type Bits = 16 | 8 | 4;

/** Token ids that are the same for every contestant. */
export const tokensOf = (length: number): number[] =>
  Array.from({ length }, (_, i) => 300 + ((i * 7919) % (SIZES.vocabulary - 300)));
