import { from } from 'rxjs';
import { fromDebezium, tableOf } from 'tidemark';
import { expect, it } from 'vitest';
import { observe } from '../../../test/support/streams.js';

const source = { db: 'shop', schema: 'public', table: 'orders', ts_ms: 1000 };
const event = (op, before, after) => ({ op, before, after, source, ts_ms: 1005 });
const read = (messages, options) => observe(from(messages).pipe(fromDebezium(options)));
const table = (messages, options) =>
  observe(from(messages).pipe(fromDebezium(options), tableOf('public.orders')));

it.each([
  ['objects', (key, value) => ({ key, value })],
  ['text', (key, value) => ({ key: JSON.stringify(key), value: JSON.stringify(value) })],
  [
    'bytes',
    (key, value) => ({
      key: Buffer.from(JSON.stringify(key)),
      value: value && Buffer.from(JSON.stringify(value)),
    }),
  ],
  [
    'wrapped objects',
    (key, value) => ({ key: { schema: {}, payload: key }, value: { schema: {}, payload: value } }),
  ],
])('makes a table of Kafka records of %s', (_, record) => {
  const [a, b] = [1, 2].map((total) => ({ number: 7, total }));
  const { values, error } = table([
    record({ number: 7 }, event('r', null, a)),
    record({ number: 7 }, event('u', null, b)),
    record({ number: 7 }, event('u', null, b)),
    record({ number: 7 }, event('d', { number: 7, total: null }, null)),
    record({ number: 7 }, null),
    record({ number: 7 }, event('c', null, a)),
    record(null, event('t')),
  ]);
  expect(error).toBeUndefined();
  expect(values).toEqual([
    { key: 7, after: a },
    { key: 7, before: a, after: b },
    { key: 7, before: b },
    { key: 7, after: a },
    { key: 7, before: a },
  ]);
});

it('keys a value that comes alone by id or by the option, and otherwise names the option', () => {
  const line = event('c', null, { order: 1, line: 2 });
  expect(table([JSON.stringify(event('c', null, { id: 'a' }))]).values[0].key).toBe('a');
  expect(table([line], { keys: { orders: ['order', 'line'] } }).values[0].key).toEqual([1, 2]);
  expect(table([line]).error).toMatchObject({
    code: 'INVALID_KEY',
    message: expect.stringContaining('keys: { "orders"'),
  });
});

it('gives the time of the commit, and passes over what is no change', () => {
  const notices = [
    null,
    '',
    { ts_ms: 1 },
    { status: 'END', id: '5' },
    { source, ddl: 'ALTER…' },
    { op: 'm', source },
  ];
  expect(read([...notices, event('t')])).toMatchObject({ values: [{ time: 1000 }], completed: true });
});

it('keeps a large value that an update leaves out', () => {
  const { values } = table([
    event('c', null, { id: 1, n: 1, body: 'long' }),
    event('u', null, { id: 1, n: 2, body: '__debezium_unavailable_value' }),
  ]);
  expect(values[1].after).toEqual({ id: 1, n: 2, body: 'long' });
});

it('keeps 64-bit ids apart, and leaves digits in text alone', () => {
  const text = (id) =>
    JSON.stringify(event('c', null, { id: 0, note: `" ${id}` })).replace('"id":0', `"id":${id}`);
  expect(
    table(['1234567890123456701', '1234567890123456702'].map(text)).values.map(({ after }) => after),
  ).toEqual([
    { id: 1234567890123456701n, note: '" 1234567890123456701' },
    { id: 1234567890123456702n, note: '" 1234567890123456702' },
  ]);
});

it('gives values the types of the connectors where the message has a schema', () => {
  const decimal = (scale) => ({
    type: 'bytes',
    name: 'org.apache.kafka.connect.data.Decimal',
    parameters: { scale },
  });
  const named = (type, name) => ({ type, name: `io.debezium.${name}` });
  const cases = Object.entries({
    id: [{ type: 'int64' }, 5, 5n],
    price: [decimal('2'), 'MDk=', '123.45'],
    debt: [decimal('3'), '+w==', '-0.005'],
    any: [named('struct', 'data.VariableScaleDecimal'), { scale: 0, value: 'AIA=' }, '128'],
    day: [named('int32', 'time.Date'), 1, new Date('1970-01-02')],
    early: [named('int64', 'time.MicroTimestamp'), -1, new Date(-1)],
    zoned: [
      named('string', 'time.ZonedTimestamp'),
      '2026-03-01T10:00:00.123456Z',
      new Date('2026-03-01T10:00:00.123Z'),
    ],
    tags: [named('string', 'data.Json'), '[1]', [1]],
    image: [{ type: 'bytes' }, 'AP8=', Uint8Array.of(0, 255)],
    list: [{ type: 'array', items: { type: 'int64' } }, [1, null], [1n, null]],
  });
  const rowOf = (index) => Object.fromEntries(cases.map(([name, parts]) => [name, parts[index]]));
  const fields = Object.entries(rowOf(0)).map(([field, type]) => Object.assign({ field }, type));
  const schema = { type: 'struct', fields: [{ field: 'after', type: 'struct', fields }] };
  expect(table([{ schema, payload: event('c', null, rowOf(1)) }]).values).toEqual([
    { key: 5n, after: rowOf(2) },
  ]);
});

it.each([
  ['\0\0\0\0\x01avro', 'JsonConverter'],
  [{ id: 1, status: 'paid' }, 'ExtractNewRecordState'],
])('names the cure for %j', (message, cure) => {
  expect(read([message]).error).toMatchObject({
    code: 'INVALID_JSON',
    message: expect.stringContaining(cure),
  });
});
