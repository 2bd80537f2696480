// Clean-ups that every engine wants, so that kernels can be written without thought for temporaries.
import type { Instruction, Operand, Statement } from "./ir.js";

/** What a statement itself reads, leaving out the statements inside it. */
export function operandsOf(statement: Statement): readonly Operand[] {
  return "condition" in statement ? [statement.condition.left, statement.condition.right] : statement.args;
}

/** Visits every statement in the order of the code, each loop or branch before its contents. */
export function forEachStatement(body: readonly Statement[], visit: (statement: Statement) => void): void {
  for (const statement of body) {
    visit(statement);
    if ("body" in statement) forEachStatement(statement.body, visit);
    if ("otherwise" in statement) forEachStatement(statement.otherwise, visit);
  }
}

/** Drops instructions whose result nothing reads, and computes `x.set(f(…))` straight into `x`. */
export function simplify(body: readonly Statement[], registerCount: number): Statement[] {
  const reads = new Int32Array(registerCount);
  const writes = new Int32Array(registerCount);
  const countReads = (statement: Statement, change: number): void => {
    for (const operand of operandsOf(statement)) if (typeof operand !== "number") reads[operand.id] += change;
  };
  forEachStatement(body, (statement) => {
    countReads(statement, 1);
    if ("target" in statement && statement.target) writes[statement.target.id]++;
  });

  const onlyFeeds = ({ target }: Instruction, next: Statement | undefined): next is Instruction =>
    target !== null && next?.op === "move" && next.args[0] === target && reads[target.id] + writes[target.id] === 2;

  // Backward, so that dropping a reader exposes what it read.
  const clean = (statements: readonly Statement[]): Statement[] => {
    const kept: Statement[] = [];
    for (const statement of statements.toReversed()) {
      const next = kept.at(-1);
      if (statement.op === "while") kept.push({ ...statement, body: clean(statement.body) });
      else if (statement.op === "if") {
        kept.push({ ...statement, otherwise: clean(statement.otherwise), body: clean(statement.body) });
      } else if (statement.target && reads[statement.target.id] === 0) countReads(statement, -1);
      else if (onlyFeeds(statement, next)) kept[kept.length - 1] = { ...statement, target: next.target };
      else kept.push(statement);
    }
    return kept.reverse();
  };
  return clean(body);
}
