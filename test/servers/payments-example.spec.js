import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { expect, it, onTestFinished, vi } from 'vitest';
import { startServer } from './server.js';

const MAIN = fileURLToPath(new URL('../../examples/payments/main.js', import.meta.url));

async function startCheck(url) {
  const child = spawn(process.execPath, [MAIN, url]);
  onTestFinished(() => child.kill());
  const address = String(await once(child.stdout, 'data')).trim();
  return async (payment) => {
    const response = await fetch(address, { method: 'POST', body: JSON.stringify(payment) });
    return response.ok ? response.json() : response.status;
  };
}

it('limits the tries and the spend of a card over two processes, and through an outage', async () => {
  const redis = await startServer('redis');
  onTestFinished(() => redis.stop());
  const checks = await Promise.all([startCheck(redis.url), startCheck(redis.url)]);
  const pay = (at, id, card = 'a', cents = 100) => checks[at % 2]({ id: `${id}`, card, cents });
  const answered = (...payment) =>
    vi.waitUntil(async () => {
      const answer = await pay(...payment);
      return answer !== 503 && answer;
    });

  for (let id = 1; id <= 6; id++)
    expect(await answered(id, id)).toEqual({ allowed: id <= 5, tries: id, cents: 100 * id });
  expect(await answered(1, 2)).toEqual({ allowed: true, tries: 2, cents: 200 });
  expect(await answered(0, 1, 'b', 100_000)).toMatchObject({ allowed: true });
  expect(await answered(1, 2, 'b', 1)).toEqual({ allowed: false, tries: 2, cents: 100_001 });
  expect([await pay(0, 7, 'a', -1), await checks[0](null)]).toEqual([400, 400]);

  await redis.restart(async () => expect(await pay(0, 7)).toBe(503));
  expect(await answered(1, 7)).toEqual({ allowed: false, tries: 7, cents: 700 });
  expect(await answered(0, 8)).toEqual({ allowed: false, tries: 8, cents: 800 });
});
