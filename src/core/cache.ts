/** About what the heap takes for an entry, apart from its key and its value. */
const ENTRY_BYTES = 128;

/** A map that forgets its least recently used entries once they take more than so many bytes. */
export class BoundedCache<Value> {
  private readonly entries = new Map<string, { readonly value: Value; readonly bytes: number; used: number }>();
  private clock = 0;
  private heldBytes = 0;

  /** `bytesOf` estimates what a value keeps alive. Keys are counted too. */
  constructor(
    private readonly mostBytes: number,
    private readonly bytesOf: (value: Value) => number,
    private readonly onForget?: (value: Value) => void,
  ) {}

  /** The value for a key, made now if it is missing. One that is larger than the whole cache is not kept. */
  obtain(key: string, make: () => Value): Value {
    const known = this.entries.get(key);
    if (known) {
      known.used = ++this.clock;
      return known.value;
    }
    const value = make();
    const bytes = ENTRY_BYTES + 2 * key.length + this.bytesOf(value);
    if (bytes > this.mostBytes) return value;
    // A quarter goes at a time, so that the entries are seldom sorted.
    if (this.heldBytes + bytes > this.mostBytes) this.shrinkTo(0.75 * (this.mostBytes - bytes));
    this.entries.set(key, { value, bytes, used: ++this.clock });
    this.heldBytes += bytes;
    return value;
  }

  private shrinkTo(mostBytes: number): void {
    for (const [key, { value, bytes }] of [...this.entries].sort(([, a], [, b]) => a.used - b.used)) {
      if (this.heldBytes <= mostBytes) return;
      this.entries.delete(key);
      this.heldBytes -= bytes;
      this.onForget?.(value);
    }
  }
}
