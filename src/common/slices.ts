/** Resolves in a new task, so that input and painting get their turn. It is no timer, so a paused clock lets it by. */
export function nextTask(): Promise<void> {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(0);
  });
}

const SLICE_MILLIS = 4;

/** Cuts a long loop into tasks of a few milliseconds. */
export class Slices {
  readonly #mostSteps: number;
  #began = performance.now();
  #steps = 0;
  #nextLook = 1;

  /** `mostSteps` ends a slice where a test has frozen the clock. */
  constructor(mostSteps: number) {
    this.#mostSteps = mostSteps;
  }

  /** Counts a step, and says whether to await `rest` now. */
  isOver(): boolean {
    if (++this.#steps < this.#nextLook) return false;
    // Reading the clock costs as much as a quick step, so the more steps fit, the more rarely it is read.
    this.#nextLook += 1 + (this.#steps >> 3);
    return this.#steps >= this.#mostSteps || performance.now() - this.#began >= SLICE_MILLIS;
  }

  async rest(): Promise<void> {
    await nextTask();
    this.#began = performance.now();
    this.#steps = 0;
    this.#nextLook = 1;
  }
}

/** Runs a generator to its result, resting between slices. `onDone` runs in the same task as its last step. */
export async function inSlices<R>(steps: Generator<unknown, R>, onDone?: () => void): Promise<R> {
  const slices = new Slices(8);
  try {
    for (;;) {
      const step = steps.next();
      if (step.done) return step.value;
      if (slices.isOver()) await slices.rest();
    }
  } finally {
    onDone?.();
  }
}
