import { startCounter } from './counter.js';
import { stores, writes } from './stores.js';

// Not every browser's driver hears of errors.
for (const type of ['error', 'unhandledrejection'])
  addEventListener(type, (event) => navigator.sendBeacon('/errors', String(event.reason ?? event.message)));

/** The ends of the page's IndexedDB transactions that are under way. */
const transactions = new Set();
const { transaction: begin } = Object.getOwnPropertyDescriptors(IDBDatabase.prototype);
IDBDatabase.prototype.transaction = function (...args) {
  const transaction = begin.value.apply(this, args);
  const end = new Promise((resolve) => {
    for (const type of ['complete', 'abort'])
      EventTarget.prototype.addEventListener.call(transaction, type, resolve);
  }).then(() => transactions.delete(end));
  transactions.add(end);
  return transaction;
};

const { store, pumps, ...options } = JSON.parse(new URLSearchParams(location.search).get('options') ?? '{}');
const restart = () => startCounter({ ...options, store: stores[store]?.() });
const app = restart();

/** The page's lifecycle events, as 'pageshow persisted' and the like. */
const lifecycle = [];
for (const type of ['pageshow', 'pagehide', 'freeze', 'resume'])
  addEventListener(type, ({ persisted }) => lifecycle.push(persisted ? `${type} persisted` : type), true);

/** Ticks on from where the tab's last page stopped. The count is kept apart from anything that Tidemark stores. */
function pump() {
  const from = Number(sessionStorage.pumped ?? 0);
  sessionStorage.pumped = from + 3;
  app.tick('pumped', from, from + 3);
}

if (pumps) {
  pump();
  setInterval(pump, 2);
  for (const type of ['pagehide', 'visibilitychange', 'freeze', 'resume']) addEventListener(type, pump, true);
}

/** Blocks the page, with no warning to the job, until the server releases it. */
function getStuck() {
  const request = new XMLHttpRequest();
  request.open('GET', `/hold?${Math.random()}`, false);
  request.send();
  app.onWake?.();
}

addEventListener('resume', () => app.onWake?.(), true);

globalThis.app = Object.assign(app, { lifecycle, writes, transactions, getStuck, restart });
