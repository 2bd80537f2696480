// Stands in for `matrices.native.ts` in the build for browsers, whose targets have no matrix unit and never come here.

function unreachable(): never {
  throw new Error("this target has no matrix unit");
}

/** No tile has a size here. */
export const MATRIX_TILE = 0;

export { unreachable as eachColumnVector, unreachable as matrixStripSize, unreachable as multiplyByMatrices };
