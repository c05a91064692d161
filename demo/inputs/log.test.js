import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { toNdjson } from '../../test/support/data.js';
import { sampleOf, toTime } from './fields.js';
import { readLog } from './log.js';

const T = 1_700_000_000_000;
const fileOf = (content, name = 'log.ndjson') => new File([content].flat(), name);
const rowsAt = (...times) => toNdjson(times.map((ts) => ({ ts, user: 'ada' })));

/** With the fields that are suggested. */
async function read(content, name) {
  const file = fileOf(content, name);
  const log = await readLog(file, { ...(await sampleOf(file)).suggested, zone: 'UTC' });
  const events = (await log.events.text()).split('\n').map((line) => JSON.parse(line));
  return { ...log, events, times: events.map(({ ts }) => ts), keys: events.map(({ visitor }) => visitor) };
}

describe('a time', () => {
  it.each([
    T,
    T / 1000,
    `${T / 1000}`,
    `${T}`,
    T * 1000,
    BigInt(T) * 1_000_000n,
    '2023-11-14T22:13:20Z',
    '2023-11-14 22:13:20+00',
    '2023-11-14 23:13:20,000 +0100',
    '2023-11-14 22:13:20 UTC',
    '2023-11-14 22:13:20',
  ])('is read from %o', (value) => expect(toTime(value, 'UTC')).toBe(T));

  it('without an offset may be local', () => {
    expect(toTime('2023-11-14 22:13', 'local')).toBe(new Date(2023, 10, 14, 22, 13).getTime());
  });

  it.each([7, 20231114, 1e21, '', true, null, '2023-02-30T10:00Z', '01/02/2024 10:00'])(
    'is not read from %o',
    (value) => expect(toTime(value, 'UTC')).toBeNaN(),
  );
});

describe('a log', () => {
  it('that is newest first is sorted, and says so', async () => {
    const log = await read(rowsAt(T + 2000, T + 1000, T));
    expect(log).toMatchObject({ times: [T, T + 1000, T + 2000], outOfOrder: 2, from: T, to: T + 2000 });
    expect(log.events.map(({ delay }) => delay)).toEqual([2000, 1000, 0]);
  });

  it('may mix seconds with milliseconds', async () => {
    expect((await read(rowsAt(T / 1000, T + 500, T / 1000 + 1))).times).toEqual([T, T + 500, T + 1000]);
  });

  it.each(['2099-01-01T00:00:00.000Z', '2024-06-01T00:00:00.000Z', '1970-01-01T00:00:00.000Z'])(
    'loses only its line that is dated %s, and names it',
    async (far) => {
      expect(await read(rowsAt(T, far, T + 1, T + 2, T + 3))).toMatchObject({
        count: 4,
        step: 60_000,
        problems: [`Line 2 is dated ${far}, far from all the rest`],
      });
    },
  );

  it('keeps ids of 19 digits apart', async () => {
    const ids = ['1234567890123456701', '1234567890123456702'];
    expect((await read(ids.map((id) => `{"ts":${T},"user":${id}}\n`))).keys).toEqual(ids);
  });

  it('is the same with a BOM, CRLF and blank lines, or as two gzips under .GZ', async () => {
    const [first, second] = [rowsAt(T), rowsAt(T + 1)];
    const expected = { times: [T, T + 1], skipped: 0 };
    expect(await read(`\ufeff${first}\n \n${second}`.replaceAll('\n', '\r\n'))).toMatchObject(expected);
    expect(await read([gzipSync(first), gzipSync(second)], 'LOG.GZ')).toMatchObject(expected);
  });

  it.each([
    ['{"ts":17', 'is not JSON: {"ts":17'],
    [Buffer.from(`{"ts":${T},"user":"é"}`, 'latin1'), `is not UTF-8: {"ts":${T},"user":"\ufffd"}`],
    ['[1]', 'is an array, and not a JSON object'],
    [
      '{}',
      'has nothing in "ts", which must be an ISO 8601 date and time, or seconds or milliseconds since 1970',
    ],
    [`{"ts":${T}}`, 'has nothing in "user", which must be a key: text or a number'],
  ])('skips and names the line %s', async (bad, problem) => {
    const log = await read([rowsAt(T), '\n', bad, '\n', rowsAt(T), 'null']);
    expect(log).toMatchObject({ count: 2, skipped: 2 });
    expect(log.problems).toEqual([`Line 3 ${problem}`, 'Line 5 is null, and not a JSON object']);
  });

  it.each([
    ['log', String],
    ['log.gz', gzipSync],
  ])('numbers a last line that follows blank ones and has no line break, in %s', async (name, pack) => {
    const { problems } = await read(pack(`${rowsAt(T)}\n\nnull`), name);
    expect(problems).toEqual(['Line 4 is null, and not a JSON object']);
  });

  it('counts an event whose latency or amount is not a number, and says so', async () => {
    const values = [
      [5, 1],
      ['n/a', null],
      [null, '$5'],
      ['-', '2'],
    ];
    const log = await read(
      toNdjson(values.map(([latency, amount]) => ({ ts: T, user: 1, latency, amount }))),
    );
    expect(log).toMatchObject({ count: 4, skipped: 0 });
    expect(log.omissions).toEqual([
      { field: 'latency', count: 2, line: 2, value: '"n/a"' },
      { field: 'amount', count: 1, line: 3, value: '"$5"' },
    ]);
  });

  it('is taken up to its limit of events, and refused at the next without reading on', async () => {
    const lines = [];
    const readUpTo3 = (content) =>
      readLog(fileOf(content), { time: 'ts', key: 'user' }, (line) => lines.push(line), 3);
    await expect(readUpTo3(rowsAt(T, T, T, T, T))).rejects.toThrow('It has over 3 events. Split it');
    expect(lines).toEqual([1, 2, 3, 4]);
    expect((await readUpTo3(rowsAt(T, 'no time', T, T))).count).toBe(3);
  });
});

describe('the sample', () => {
  it('offers only times as the time, and nested fields with a value each', async () => {
    const row = { id: 1234567890, orderId: T, size: 12, meta: { at: T }, user: { id: 7 }, tags: [] };
    const { times, suggested, examples } = await sampleOf(fileOf(toNdjson([row])));
    expect(times).toEqual(['meta.at']);
    expect(suggested).toEqual({ time: 'meta.at', key: 'user.id', page: '', latency: '' });
    expect([examples.get('user.id'), examples.has('tags')]).toEqual([7, false]);
  });

  it("takes an address for the key, sooner than a line's own id", async () => {
    const { suggested } = await sampleOf(fileOf(toNdjson([{ id: 1, ts: T, remote_addr: '192.0.2.1' }])));
    expect(suggested.key).toBe('remote_addr');
  });

  it.each([
    ['\n', 'It is empty.'],
    ['{}\n{}', 'Its objects have no values.'],
    ['{"id":5,"when":"soon"}', /No field holds a time.*"id" is 5, "when" is "soon"/],
    ['ts,user\n'.repeat(1000), 'Line 1 is not JSON: ts,user'],
    [Buffer.from('\ufeff{"ts":1}', 'utf16le'), 'Line 1 is not UTF-8'],
    [gzipSync(rowsAt(T)), 'whose name ends in .gz'],
  ])('refuses what gives no event (%#)', (content, message) =>
    expect(sampleOf(fileOf(content))).rejects.toThrow(message),
  );
});
