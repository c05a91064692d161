import { fromEvent } from 'rxjs';
import { workerJob } from 'tidemark/worker';
import type { pipelines } from './worker';

const vote$ = fromEvent(document.querySelectorAll('button'), 'click', ({ target }) => ({
  fruit: (target as HTMLElement).innerText,
}));

const job = workerJob<typeof pipelines>('votes', {
  worker: () => new Worker(new URL('./worker.ts', import.meta.url), { type: 'module' }),
  sources: { votes: vote$ },
});

const items = new Map<string, HTMLElement>();

// Only the rows that have changed come from the worker, and only their elements are touched.
job.view('totals').subscribe({
  next(changes) {
    for (const { key, after } of changes) {
      const item = items.get(key) ?? document.createElement('li');
      items.set(key, item);
      item.textContent = `${key}: ${after}`;
      if (after === undefined) item.remove();
      else if (!item.isConnected) document.querySelector('ul')?.append(item);
    }
  },
  error: (error: Error) => document.querySelector('[role=alert]')?.append(error.message),
});
