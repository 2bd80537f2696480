/** The sizes of the core workloads. */
export const SIZES = {
  matmul: { size: 1024 },
  chain: { size: 2 ** 22 },
  softmax: { rows: 4096, columns: 1024 },
  mlp: { batch: 128, width: 256 },
  cnn: { batch: 64, channels: 32 },
  gpt: { batch: 12, width: 128, layers: 4 },
};
