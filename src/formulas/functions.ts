// The table of elementwise functions. A row serves every engine and both modes of differentiation.
import { ARITHMETIC, type ArithmeticName } from "./table/arithmetic.js";
import { ELEMENTARY, type ElementaryName } from "./table/elementary.js";
import { LOGIC, type LogicName } from "./table/logic.js";
import type { Row } from "./table/row.js";

export type { Row };

/** The name of a row. */
export type FunctionName = ArithmeticName | LogicName | ElementaryName;

/** Every function that an expression may call. */
export const FUNCTIONS: Readonly<Record<FunctionName, Row>> = { ...ARITHMETIC, ...LOGIC, ...ELEMENTARY };
