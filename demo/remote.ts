// Calling the functions of a worker, so that the page never waits for a computation.

type Functions = Record<string, (...args: never[]) => Promise<unknown>>;

/** The text of something that was thrown. */
export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** In a worker, answers the calls of a `Remote`. */
export function expose(functions: Functions): void {
  self.onmessage = async ({ data: { name, args }, ports: [port] }) => {
    try {
      port.postMessage({ value: await Reflect.apply(functions[name], null, args) });
    } catch (error) {
      port.postMessage({ error: messageOf(error) });
    }
  };
}

/** The page's end of a worker. A call fails if the worker does, even by not loading, or is closed. */
export class Remote<Api extends Functions> {
  readonly #worker: Worker;
  readonly #life = new AbortController();

  constructor(worker: Worker) {
    this.#worker = worker;
    worker.onerror = ({ message }) =>
      this.close(message || "The worker did not load. Check the connection, and try again.");
  }

  call<Name extends keyof Api>(name: Name, ...args: Parameters<Api[Name]>): Promise<Awaited<ReturnType<Api[Name]>>> {
    const [{ port1, port2 }, { signal }] = [new MessageChannel(), this.#life];
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const abort = () => reject(signal.reason);
      signal.addEventListener("abort", abort);
      port1.onmessage = ({ data }) => {
        signal.removeEventListener("abort", abort);
        port1.close();
        if ("error" in data) reject(new Error(data.error));
        else resolve(data.value);
      };
      this.#worker.postMessage({ name, args }, [port2]);
    });
  }

  /** Ends the worker at once. */
  close(reason = "Stopped"): void {
    this.#worker.terminate();
    this.#life.abort(new Error(reason));
  }
}
