/** Data-parallel training over the system's MPI. Without `mpirun`, a process is a world of one. */
export { allGather, allReduce, barrier, broadcast } from "./collectives.js";
export { averageGradients } from "./gradients.js";
export { init, rank, worldSize } from "./world.js";
