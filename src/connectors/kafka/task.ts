import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Backoff } from '../../common/backoff.js';
import { codeOf } from '../../common/errors.js';
import { BrokerError } from './client/failures.js';
import type { Group } from './client/group.js';
import { Run, type Workplace } from './run.js';
import { localState } from './state/local.js';
import type { KafkaTaskStatus } from './status.js';

/** A partition that is assigned to this worker. It starts one run after another, until it is stopped or its pipeline fails. */
export class Task {
  /** Resolves once it runs or is stopped. Rejects if it is refused before that. */
  readonly started: Promise<void>;
  readonly #partition: number;
  readonly #place: Workplace;
  readonly #stopping = new AbortController();
  readonly #ended: Promise<void>;
  #phase: KafkaTaskStatus['phase'] = 'restoring';
  #error: unknown;
  #run: Run | undefined;

  /** `before` is the end of this worker's last task of that partition. */
  constructor(place: Workplace, group: Group, partition: number, before: Promise<void> | undefined) {
    this.#place = place;
    this.#partition = partition;
    let settle!: { resolve(): void; reject(error: unknown): void };
    this.started = new Promise((resolve, reject) => (settle = { resolve, reject }));
    this.started.catch(() => {});
    this.#ended = Promise.resolve(before)
      .then(() => this.#live(group, settle))
      .finally(() => settle.resolve());
  }

  get status(): KafkaTaskStatus {
    const figures = this.#run?.status ?? { restored: 0, lag: {}, waitingFor: {}, job: undefined };
    return { partition: this.#partition, phase: this.#phase, error: this.#error, ...figures };
  }

  get stall(): string | undefined {
    return this.#run?.stall;
  }

  /** Commits what it has done, if it is running. Never rejects. */
  stop(): Promise<void> {
    this.#stopping.abort();
    if (this.#phase === 'restoring') this.#run?.abort(this.#stopping.signal.reason);
    return this.#ended;
  }

  async #live(group: Group, start: { resolve(): void; reject(error: unknown): void }): Promise<void> {
    const { signal } = this.#stopping;
    const local = localState(this.#place.cluster.settings, this.#partition, signal);
    const backoff = new Backoff(100, 10_000);
    while (!signal.aborted) {
      const run = (this.#run = new Run(this.#place, this.#partition, local));
      const began = performance.now();
      try {
        await run.start();
        this.#enter('running');
        start.resolve();
        const over = AbortSignal.any([signal, run.signal]);
        if (!over.aborted) await once(over, 'abort');
      } catch (error) {
        run.abort(error);
      }
      const error: unknown = run.signal.reason;
      await run.close();
      if (signal.aborted) return;

      const mayPass = error instanceof BrokerError;
      if (!mayPass || codeOf(error) === 'SOURCE_REFUSED') start.reject(error);
      this.#enter(mayPass ? 'restoring' : 'failed', error);
      if (!mayPass) return;
      if (performance.now() - began > 30_000) backoff.reset();
      // A worker that was thought dead must not fence the one that has its task now.
      await sleep(backoff.next(), undefined, { signal })
        .then(() => group.confirmed(signal))
        .catch(() => {});
    }
  }

  #enter(phase: KafkaTaskStatus['phase'], error?: unknown): void {
    this.#phase = phase;
    this.#error = error;
    this.#place.announce();
  }
}
