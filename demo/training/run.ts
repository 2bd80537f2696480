// The training of one model on one device. It has a worker of its own, so no result can show under another's name.
import { messageOf, Remote } from "../remote.js";
import type { Choice, Trainer } from "./trainer.js";

const STEPS_BETWEEN_TESTS = 156;

/** Gives the chance of each digit for a drawing. */
export type Classifier = (pixels: Uint8Array) => Promise<number[]>;

/** A run, which can be stopped and go on. */
export class Run {
  readonly losses: number[] = [];
  /** Known once the worker is ready. */
  plan: { total: number; where: string } | null = null;
  /** The time that the steps have taken. */
  seconds = 0;
  /** The latest test. Its classifier is a new function each time, which tells that the model has changed. */
  test: { step: number; accuracy: number; classifier: Classifier } | null = null;
  failure: string | null = null;
  /** Whether the visitor wants it to train. */
  isWanted = false;
  /** Whether the worker is busy for it, as it is for a moment after a stop. */
  isWorking = false;
  #trainer: Remote<Trainer> | null = null;

  constructor(
    readonly choice: Choice,
    readonly onChange: () => void,
  ) {}

  /** Whether it has taken its last step, or failed. */
  get isOver(): boolean {
    return this.failure !== null || this.losses.length === this.plan?.total;
  }

  start(): void {
    this.isWanted = !this.isOver;
    if (this.isWanted && !this.isWorking) this.#work();
    this.onChange();
  }

  stop(): void {
    this.isWanted = false;
    this.onChange();
  }

  /** Lets go of the worker. */
  close(): void {
    this.#trainer?.close();
  }

  /** The one loop that talks to the worker. It ends only when the test is that of the latest step. */
  async #work(): Promise<void> {
    this.isWorking = true;
    try {
      this.#trainer ??= new Remote(new Worker(new URL("trainer.ts", import.meta.url), { type: "module" }));
      this.plan ??= await this.#trainer.call("prepare", this.choice, new URL("digits.bin", document.baseURI).href);
      for (;;) {
        this.onChange();
        const untested = this.losses.length - (this.test?.step ?? 0);
        if (this.isWanted && !this.isOver && untested < STEPS_BETWEEN_TESTS) await this.#advance(this.#trainer);
        else if (untested > 0) await this.#evaluate(this.#trainer);
        else break;
      }
    } catch (error) {
      [this.failure, this.test] = [messageOf(error), null];
      this.close();
    }
    this.isWanted = this.isWorking = false;
    this.onChange();
  }

  async #advance(trainer: Remote<Trainer>): Promise<void> {
    const start = performance.now();
    this.losses.push(...(await trainer.call("advance")));
    this.seconds += (performance.now() - start) / 1000;
  }

  async #evaluate(trainer: Remote<Trainer>): Promise<void> {
    const accuracy = await trainer.call("accuracy");
    this.test = { step: this.losses.length, accuracy, classifier: (pixels) => trainer.call("classify", pixels) };
  }
}
