import type { Observable, Observer, Subscriber } from 'rxjs';
import type { Job } from '../job/job.js';
import type { Replayed } from '../job/source/replay.js';
import type { Globals, Seeders } from './playwright-page.js';

/**
 * Runs in the page, and so can use nothing from outside itself. It makes the job of that name import a snapshot as
 * it starts, and holds back its sources until then, so that the app's first events count on top of the snapshot.
 */
export function installSeeder([name, snapshot, seedId]: [string, string, string]): void {
  function holdBack<T>(event$: Observable<T>, start: () => Promise<void>): Observable<T> {
    const subscribe = (subscriber: Subscriber<T>): void => {
      let waiting: (() => void)[] | undefined = [];
      const pass = (signal: () => void): unknown => (waiting ? waiting.push(signal) : signal());
      void start().then(() => {
        for (const signal of waiting ?? []) signal();
        waiting = undefined;
      });
      const observer: Observer<T> = {
        next: (value) => pass(() => subscriber.next(value)),
        error: (error) => pass(() => subscriber.error(error)),
        complete: () => pass(() => subscriber.complete()),
      };
      subscriber.add(event$.subscribe(observer));
    };
    // RxJS is not at hand here, and this is all that a job asks of an Observable.
    return { subscribe } as Observable<T>;
  }

  function seed(job: Job): void {
    if (!job.source) throw new Error('pageJob: seed does not reach a job in a worker. Call import instead.');
    // Playwright runs this script at every load, and a reload must go on from the state that it finds.
    if (sessionStorage.getItem(seedId)) return;
    let seeded: Promise<void> | undefined;
    let isOver = false;
    // Not before the app starts the job, since it may never use this one.
    const ready = (): Promise<void> =>
      (seeded ??= job.import(snapshot).then(() => sessionStorage.setItem(seedId, 'seeded')));
    const start = (): Promise<void> =>
      ready()
        .catch(() => {})
        .finally(() => (isOver = true));
    const source = job.source.bind(job);
    const replayable = job.replayable.bind(job);
    const restored = Object.getOwnPropertyDescriptor(job, 'ready')?.get?.bind(job) as () => Promise<void>;

    Object.defineProperty(job, 'ready', { get: () => ready().then(restored) });
    job.source = (id, event$, options) => source(id, isOver ? event$ : holdBack(event$, start), options);
    job.replayable = <T, Offset>(...[id, replay, options]: Parameters<typeof replayable<T, Offset>>) =>
      replayable<T, Offset>(
        id,
        (after, context) => {
          const items = replay(after, context);
          if (isOver) return items;
          if ('subscribe' in items) return holdBack(items, start);
          return (async function* (): AsyncIterable<Replayed<T, Offset>> {
            await start();
            yield* items;
          })();
        },
        options,
      );
  }

  ((globalThis as Globals<Seeders>)[Symbol.for('tidemark.seeders')] ??= new Map()).set(name, seed);
}
