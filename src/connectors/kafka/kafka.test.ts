import { EMPTY } from 'rxjs';
import { expect, it } from 'vitest';
import { memoryStore } from '../../state/stores/memory.js';
import { PIECE, piecesOf } from './client/outgoing.js';
import { settingsOf } from './options.js';
import { bytesOf, partitionOf } from './streams/placement.js';
import { kafkaWorker } from './worker.js';

const valid = { name: 'totals', brokers: 'localhost:9092', topics: ['orders'] };

it("places a key as Kafka's own producer places its text", () => {
  // The hashes are those of Kafka's UtilsTest.
  const hashes = {
    '21': -973932308,
    foobar: -790332482,
    'a-little-bit-long-string': -985981536,
    abc: 479470107,
  };
  for (const [key, hash] of Object.entries(hashes))
    expect(partitionOf(bytesOf(key), 2 ** 31)).toBe(hash & 0x7fffffff);
  expect([21, 21n, -0, null, true, ['a', [1n, Infinity]]].map((key) => String(bytesOf(key)))).toEqual([
    '21',
    '21',
    '0',
    'null',
    'true',
    '["a",[1,Infinity]]',
  ]);
});

it('cuts text between surrogate pairs', () => {
  const text = `x${'😀'.repeat(PIECE)}`;
  expect(
    piecesOf(text)
      .map((piece) => Buffer.from(piece).toString())
      .join(''),
  ).toBe(text);
});

it('takes brokers as a list or as text, with or without the scheme', () => {
  expect(settingsOf({ ...valid, brokers: 'kafka://a:1, b,[::1]:3' }).brokers).toEqual([
    { host: 'a', port: 1 },
    { host: 'b', port: 9092 },
    { host: '::1', port: 3 },
  ]);
});

it.each([
  [{ brokers: ['kafka://ada:secret@host:9092'] }, /go in sasl/],
  [{ brokers: [] }, /brokers must be/],
  [{ sasl: { mechanism: 'plain', password: 'secret' } }, /mechanism is one of PLAIN/],
  [{ sasl: { mechanism: 'PLAIN', password: 'secret' } }, /needs a username/],
  [{ tls: 'secret' }, /tls must be true/],
  [{ name: 'my totals' }, /name must be/],
  [{ topics: 'orders' }, /topics must be a list/],
  [{ store: memoryStore() }, /store must be a rocksDbStore/],
  [{ version: 0 }, /version must be/],
  [{ topic: 'orders' }, /each option must be/],
])('refuses %j at once, and shows no secret', (options, message) => {
  const start = () => kafkaWorker({ ...valid, ...options } as never, () => EMPTY);
  expect(start).toThrow(message);
  expect(start).not.toThrow(/secret/);
});
