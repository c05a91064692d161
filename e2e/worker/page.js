// Pushes the numbers 1, 2, 3… under a key, and notes in localStorage how far it has come.
import { Subject } from 'rxjs';
import { TidemarkError } from 'tidemark';
import { workerJob } from 'tidemark/worker';

const query = new URLSearchParams(location.search);
const event$ = new Subject();
const app = (globalThis.app = { event$, rows: {}, errors: [] });

app.describe = (error) => ({ ...error, message: error.message, isOurs: error instanceof TidemarkError });

app.start = () => {
  const script = query.has('missing') ? '/missing.js' : '/worker.js';
  const worker = () => (app.worker = new Worker(script, { type: 'module', name: location.search }));
  app.job = workerJob('shop', { worker, sources: { events: event$ } });
  app.job.view('totals').subscribe({
    next(changes) {
      for (const { key, after } of changes) app.rows[key] = after;
    },
    error: (error) => app.errors.push(app.describe(error)),
    complete: () => (app.isComplete = true),
  });
};

app.push = (key, count = 1) => {
  const pushed = Number(localStorage.getItem(`pushed ${key}`));
  for (let n = pushed + 1; n <= pushed + count; n++) event$.next({ key, n });
  localStorage.setItem(`pushed ${key}`, pushed + count);
};

/** Until the page's very last moment. */
app.stream = (key) => {
  app.push(key, 3);
  const timer = setInterval(() => app.push(key, 5), 10);
  app.stop = () => clearInterval(timer);
  const last = () => {
    app.stop();
    app.push(key, 2);
  };
  addEventListener('pagehide', last, { once: true });
};

app.start();
if (query.has('stream')) app.stream(query.get('stream'));
if (query.has('first')) app.push('a', 2);
