/** A map that forgets its least recently used entries beyond a limit. */
export class BoundedCache<Key, Value> {
  private readonly entries = new Map<Key, { value: Value; used: number }>();
  private clock = 0;

  constructor(
    private readonly limit: number,
    private readonly onForget?: (value: Value) => void,
  ) {}

  /** How many entries it holds. */
  get size(): number {
    return this.entries.size;
  }

  /** The value for a key, made now if it is missing. */
  obtain(key: Key, make: () => Value): Value {
    let entry = this.entries.get(key);
    if (!entry) {
      entry = { value: make(), used: 0 };
      if (this.entries.size >= this.limit) this.forgetOldest();
      this.entries.set(key, entry);
    }
    entry.used = ++this.clock;
    return entry.value;
  }

  private forgetOldest(): void {
    const [key, { value }] = [...this.entries].reduce((a, b) => (a[1].used <= b[1].used ? a : b));
    this.entries.delete(key);
    this.onForget?.(value);
  }
}
