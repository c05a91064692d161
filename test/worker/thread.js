// A page and its worker in one thread, over a real MessageChannel. What needs a browser is in e2e/worker.
import { Subject } from 'rxjs';
import { memoryStore } from 'tidemark';
import { serveJob, workerJob } from 'tidemark/worker';
import { onTestFinished, vi } from 'vitest';

/** As a worker does, it runs its script in a later task. */
class Worker extends EventTarget {
  #scope = new EventTarget();

  constructor(script) {
    super();
    setImmediate(() => {
      vi.stubGlobal('addEventListener', this.#scope.addEventListener.bind(this.#scope));
      vi.stubGlobal('removeEventListener', () => {});
      script();
      // The greeting takes a few microtasks, and the next worker's script a task.
      vi.stubGlobal('postMessage', (data) => this.dispatchEvent(new MessageEvent('message', { data })));
    });
  }

  postMessage(data) {
    this.#scope.dispatchEvent(new MessageEvent('message', { data }));
  }

  terminate() {
    this.isTerminated = true;
  }
}

/** Gives the page's job, its source `events`, its worker and its store. The options are the worker's. */
export function startJob(pipelines, { store = memoryStore(), event$ = new Subject(), ...options } = {}) {
  vi.stubGlobal('Worker', Worker).stubGlobal('DedicatedWorkerGlobalScope', {}).stubGlobal('navigator', {});
  const worker = new Worker(() => serveJob(pipelines, { store, checkpointEvery: '1h', ...options }));
  const job = workerJob('shop', { worker: () => worker, sources: { events: event$ }, store });
  onTestFinished(() => job.close());
  return { job, event$, worker, store };
}
