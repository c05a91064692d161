// What must hold for buckets on every server.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { from, lastValueFrom, toArray } from 'rxjs';
import { createJob, keyBy, memoryStore, sharedTrailing, trailing, withWatermark } from 'tidemark';
import { bucketsContract, record } from 'tidemark/testing';
import { expect, it, onTestFinished, vi } from 'vitest';
import { temporaryFolder } from '../support/jobs.js';
import { expectResultsOfTrailing } from '../support/shared-trailing.js';
import { CARDS, METRICS, paymentsOf, START } from './payments.js';

const identify = (payment) => payment.id;

const keyed = (payment$) =>
  payment$.pipe(
    withWatermark({ timestamp: (payment) => payment.ts }),
    keyBy((payment) => payment.card),
  );

const all = (result$) => lastValueFrom(result$.pipe(toArray()));

/** Runs a program of this folder, and calls back with each line of JSON that it prints. */
export function startProcess(file, settings, onLine) {
  const path = fileURLToPath(new URL(file, import.meta.url));
  const child = spawn(process.execPath, [path, JSON.stringify(settings)]);
  const life = { child, errors: '', ended: once(child, 'close') };
  child.stderr.on('data', (text) => (life.errors += text));
  createInterface(child.stdout).on('line', (line) => onLine(JSON.parse(line)));
  onTestFinished(() => child.kill('SIGKILL'));
  return life;
}

/** `server()` gives `{ url, restart }`. `length` is how many payments each process has. */
export function testBuckets({ createBuckets, server, dropConnections, length, numRuns }) {
  const buckets = () => createBuckets({ url: server().url });

  for (const { name, run } of bucketsContract(buckets)) it(name, run);

  it('gives the results of trailing', () => expectResultsOfTrailing(buckets(), numRuns));

  /** Adds to `seen` what has befallen the processes. */
  async function expectExactTotals(seen) {
    const settings = { url: server().url, id: crypto.randomUUID(), folder: temporaryFolder(), length };
    const answers = new Map();
    const drops = [];
    let lines = 0;

    function hear([id, value]) {
      if (answers.has(id)) seen.repeats++;
      answers.set(id, new Set(answers.get(id)).add(JSON.stringify(value)));
      if (++lines % Math.floor(length / 8) === 0) drops.push(dropConnections());
    }

    async function run(sender) {
      for (let lives = 0; ; lives++) {
        let heard = 0;
        const life = startProcess('counting-process.js', { ...settings, sender }, (line) => {
          hear(line);
          if (lives < 3 && ++heard === Math.floor(length / 5) + sender) life.child.kill('SIGKILL');
        });
        const [code] = await life.ended;
        if (life.errors.includes('could not count')) seen.outages++;
        if (code !== null) return expect(code, life.errors).toBe(0);
        seen.kills++;
      }
    }

    await Promise.all([0, 1, 2].map(run));
    await Promise.all(drops);
    const payments = new Map([0, 1, 2].flatMap((sender) => paymentsOf(sender, length)).map((p) => [p.id, p]));
    const probes = CARDS.map((card) => ({ id: 'probe', card, amount: 0, ts: START + 600_000 }));
    const totals = await all(
      keyed(from(probes)).pipe(sharedTrailing(buckets(), METRICS, { id: settings.id })),
    );
    expect(totals.map(({ value }) => value)).toEqual(
      CARDS.map((card) => {
        const own = [...payments.values()].filter((payment) => payment.card === card);
        return { tries: own.length + 1, spend: own.reduce((total, { amount }) => total + amount, 0) };
      }),
    );
    expect(answers.size).toBe(payments.size);
    expect([...answers].filter(([, different]) => different.size > 1)).toEqual([]);
  }

  it('has exact totals from three processes that are killed, replay and lose their connections', async () => {
    const seen = { kills: 0, outages: 0, repeats: 0 };
    // A process may be done before a kill or a drop reaches it, and then a round has shown too little.
    for (let round = 0; seen.kills < 3 || seen.outages === 0 || seen.repeats === 0; round++) {
      expect(round, JSON.stringify(seen)).toBeLessThan(5);
      await expectExactTotals(seen);
    }
  });

  it('holds a source back while the server is down, says so, and then gives the right counts', async () => {
    const metrics = { tries: METRICS.tries };
    const payments = paymentsOf(0, 1100).map((payment, index) => ({ ...payment, card: index % 50 }));
    const job = createJob('outage', { store: memoryStore() });
    job.status$.subscribe();
    onTestFinished(() => job.close());
    const id = crypto.randomUUID();
    let goOn;
    const isDown = new Promise((resolve) => (goOn = resolve));
    async function* read() {
      for (const [offset, value] of payments.entries()) {
        if (offset === 50) await isDown;
        yield { offset, value };
      }
    }
    const output = record(
      keyed(job.replayable('payments', read)).pipe(sharedTrailing(buckets(), metrics, { id, identify })),
    );
    await vi.waitFor(() => expect(output.values).toHaveLength(50));

    await server().restart(async () => {
      goOn();
      await vi.waitFor(() => expect(job.status.errors).toMatchObject([{ code: 'STORE_FAILED' }]));
      await sleep(500);
      expect(job.status.health).toBe('degraded');
      expect(job.status.sources.payments.events).toBeLessThan(payments.length);
      expect(output.values).toHaveLength(50);
    });
    await vi.waitFor(() => expect(output.values).toHaveLength(payments.length), 300_000);
    expect(output.values).toEqual(await all(keyed(from(payments)).pipe(trailing(metrics))));
    expect(job.status).toMatchObject({ health: 'ok', errors: [] });
  });
}
