// Registers share variables, since a WebAssembly function has at most 50,000 and a long formula has more registers.
import type { Operand, Register, Statement } from "../../language/ir.js";
import { I32, V128 } from "./binary.js";

/** The statement after which a register's value is not needed, by the register's id. */
function lastUsesOf(body: readonly Statement[]): Map<number, Statement> {
  /** The block that first writes each register. It is `null` if a value could come from elsewhere. */
  const homes = new Map<number, readonly Statement[] | null>();
  const lastUses = new Map<number, Statement>();
  /** The blocks around the point that has been reached, each with its statement that holds the point. */
  const open = new Map<readonly Statement[] | null | undefined, Statement>();

  const touch = (operand: Operand): void => {
    if (typeof operand === "number") return;
    const statement = open.get(homes.get(operand.id));
    if (statement) lastUses.set(operand.id, statement);
    else {
      homes.set(operand.id, null);
      lastUses.delete(operand.id);
    }
  };

  const visit = (block: readonly Statement[]): void => {
    for (const statement of block) {
      open.set(block, statement);
      if ("condition" in statement) {
        touch(statement.condition.left);
        touch(statement.condition.right);
        visit(statement.body);
        if (statement.op === "if") visit(statement.otherwise);
        continue;
      }
      const { args, target } = statement;
      for (const operand of args) touch(operand);
      if (target && !homes.has(target.id)) homes.set(target.id, block);
      if (target) touch(target);
    }
    open.delete(block);
  };

  visit(body);
  return lastUses;
}

/** The variables of one function, which are handed out as its statements are translated in order. */
export class Variables {
  /** The type of each variable. */
  readonly types: number[] = [];
  private readonly lastUses: ReadonlyMap<number, Statement>;
  private readonly ofRegister: number[] = [];
  private readonly endingAt = new Map<Statement, number[]>();
  private readonly temporaries: number[] = [];
  private readonly free: Record<number, number[]> = { [I32]: [], [V128]: [] };

  /** The variables are numbered after the function's `parameters`. */
  constructor(
    body: readonly Statement[],
    private readonly parameters: number,
  ) {
    this.lastUses = lastUsesOf(body);
  }

  /** The variable that holds a register. */
  of({ id, type }: Register): number {
    if (id in this.ofRegister) return this.ofRegister[id];
    const [valueType, end] = [type === "int" || type === "pointer" ? I32 : V128, this.lastUses.get(id)];
    this.ofRegister[id] = end ? this.take(valueType) : this.declare(valueType);
    if (end) this.endingAt.set(end, [...(this.endingAt.get(end) ?? []), this.ofRegister[id]]);
    return this.ofRegister[id];
  }

  /** A vector that lasts for the current instruction. */
  temporary(): number {
    const variable = this.take(V128);
    this.temporaries.push(variable);
    return variable;
  }

  /** Frees what no later statement reads. */
  releaseAfter(statement: Statement): void {
    for (const variable of this.temporaries.splice(0).concat(this.endingAt.get(statement) ?? [])) {
      this.free[this.types[variable - this.parameters]].push(variable);
    }
  }

  private take(type: number): number {
    return this.free[type].pop() ?? this.declare(type);
  }

  private declare(type: number): number {
    return this.parameters + this.types.push(type) - 1;
  }
}
