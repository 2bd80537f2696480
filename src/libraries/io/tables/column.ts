const CELLS_PER_CHUNK = 4096;

/** What parts the cells of a chunk. No text holds it. */
export const SEPARATOR = "\0";

/** The cells of a column, joined in chunks: a string for each cell would take several times the file's size. */
export class Column {
  readonly chunks: string[] = [];
  /** Whether any cell has text. */
  isFilled = false;
  private pending: string[] = [];

  constructor(readonly name: string) {}

  push(cell: string): void {
    this.isFilled ||= cell !== "";
    if (this.pending.push(cell) === CELLS_PER_CHUNK) this.flush();
  }

  /** Must follow the last `push`. */
  flush(): void {
    if (this.pending.length > 0) this.chunks.push(this.pending.join(SEPARATOR));
    this.pending = [];
  }

  forEach(take: (cell: string, index: number) => void): void {
    let index = 0;
    for (const chunk of this.chunks) for (const cell of chunk.split(SEPARATOR)) take(cell, index++);
  }
}
