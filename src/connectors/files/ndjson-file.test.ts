import { appendFileSync, mkdirSync, renameSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { firstValueFrom } from 'rxjs';
import {
  aggregate,
  count,
  createJob,
  keyBy,
  memoryStore,
  tumbling,
  windowAll,
  withWatermark,
} from 'tidemark';
import { ndjsonFile } from 'tidemark/node';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { toNdjson } from '../../../test/support/data.js';
import { failure, fileOf, readAll, valuesOf } from '../../../test/support/files.js';
import { observe } from '../../../test/support/streams.js';

const read = (path, after?, options?) => readAll(ndjsonFile(path, options), after);

describe.each([
  ['log.ndjson', (text) => text],
  ['log.ndjson.gz', gzipSync],
  ['LOG.NDJSON.GZ', gzipSync],
])('%s', (name, pack) => {
  it('takes a BOM, CRLF, blank lines and a missing last newline, and goes on from any offset', async () => {
    const path = fileOf(undefined, name);
    const line = fc.tuple(
      fc.json({ stringUnit: 'binary', maxDepth: 2 }),
      fc.constantFrom('\n', '\r\n', '\n\n', '\r\n \r\n'),
    );
    await fc.assert(
      fc.asyncProperty(fc.boolean(), fc.array(line), fc.boolean(), async (hasBom, lines, isCut) => {
        const text =
          (hasBom ? '\ufeff' : '') +
          lines
            .flat()
            .slice(0, isCut ? -1 : Infinity)
            .join('');
        writeFileSync(path, pack(text));
        const items = await read(path);
        expect(valuesOf(items)).toEqual(lines.map(([json]) => JSON.parse(json)));
        for (const [index, { offset }] of items.entries())
          expect(await read(path, offset)).toEqual(items.slice(index + 1));
      }),
      { numRuns: 40 },
    );
  });

  it('keeps characters and lines whole across blocks', async () => {
    const values = [
      'a',
      '€😀'.repeat(150_000),
      ...Array.from({ length: 3000 }, (_, n) => 'é'.repeat(n % 200)),
    ];
    const path = fileOf(pack(toNdjson(values)), name);
    const items = await read(pathToFileURL(path));
    expect(valuesOf(items)).toEqual(values);
    expect(valuesOf(await read(path, items[2000].offset))).toEqual(values.slice(2001));
  });

  it('names the file and line of bad JSON, also after a resume', async () => {
    const path = fileOf(pack('1\n\n2'), name);
    const { offset } = (await read(path)).at(-1);
    writeFileSync(path, pack('1\n\n2\n3\n{oops\n'));
    for (const after of [undefined, offset])
      await expect(read(path, after)).rejects.toMatchObject(
        failure('INVALID_JSON', `${name}, line 5 .*oops`),
      );
  });

  it.each([
    ['1\n', /has shrunk/],
    ['', /has shrunk/],
    ['7\n2\n3\n', /has been replaced/],
  ])('refuses to go on in a file that has become %j', async (content, message) => {
    const path = fileOf(pack('1\n2\n'), name);
    const { offset } = (await read(path)).at(-1);
    writeFileSync(path, pack(content));
    await expect(read(path, offset)).rejects.toMatchObject(failure('FILE_CHANGED', message));
  });

  it('says that a folder is no file', async () => {
    const path = fileOf(undefined, name);
    mkdirSync(path);
    await expect(read(path)).rejects.toMatchObject(failure('INVALID_OPTION', /not a folder/));
  });

  it('passes on the error for a missing file', async () => {
    await expect(read(fileOf(undefined, name))).rejects.toMatchObject(failure('ENOENT', name));
  });
});

it('gives offsets in bytes', async () => {
  const items = await read(fileOf('\ufeff"é"\r\n\n2'));
  expect(items.map(({ offset }) => offset.bytes)).toEqual([9, 11]);
});

it('streams: it reads no further than a block ahead', async () => {
  const path = fileOf(`1\n${' '.repeat(1 << 20)}\n`);
  const items = ndjsonFile(path)()[Symbol.asyncIterator]();
  await items.next();
  appendFileSync(path, '2\n');
  expect((await items.next()).value.value).toBe(2);
  await items.return();
});

it.each([
  ['Latin-1', Buffer.from('"café"\n', 'latin1'), 'log.ndjson', /line 1 .*UTF-8/],
  ['UTF-16', Buffer.from('\ufeff1\n', 'utf16le'), 'log.ndjson', /line 1 .*UTF-8/],
  ['a cut gzip file', gzipSync('1\n2\n').subarray(0, -5), 'log.gz', /log.gz is not a whole gzip file/],
  ['plain text under a gzip name', '1\n2\n', 'log.gz', /log.gz is not a whole gzip file/],
])('refuses %s', async (_, content, name, message) => {
  await expect(read(fileOf(content, name))).rejects.toMatchObject(failure('INVALID_JSON', message));
});

it('hands each bad line to onInvalid, in its turn, and goes on', async () => {
  const path = fileOf(Buffer.from('1\n{oops\r\n"café"\n2\n[', 'latin1'));
  const seen = [];
  const onInvalid = (line, { code, message }) => seen.push([line, code, /line \d/.exec(message)[0]]);
  for await (const { value } of ndjsonFile(path, { onInvalid })()) seen.push(value);
  expect(seen).toEqual([
    1,
    ['{oops', 'INVALID_JSON', 'line 2'],
    ['"caf\ufffd"', 'INVALID_JSON', 'line 3'],
    2,
    ['[', 'INVALID_JSON', 'line 5'],
  ]);
});

describe('whole numbers beyond 2^53', () => {
  it.each([
    [true, [1234567890123456701n, 1234567890123456702n], [1, 1], []],
    [false, [...Array(2).fill(Number(1234567890123456701n))], [1, 2], [[expect.stringContaining('bigints')]]],
  ])('are kept apart with bigints, and otherwise warned of: %s', async (bigints, keys, counts, warnings) => {
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
    const path = fileOf('{"id":1234567890123456701}\n{"id":1234567890123456702}\n');
    const job = createJob('test', { store: memoryStore() });
    const results = [];
    await job
      .replayable('log', ndjsonFile(path, { bigints }))
      .pipe(
        keyBy((e) => e.id),
        aggregate(count(), { id: 'n' }),
      )
      .forEach((result) => results.push(result));
    await job.close();
    expect([results.map(({ key }) => key), valuesOf(results), warn.mock.calls]).toEqual([
      keys,
      counts,
      warnings,
    ]);
  });

  it('are the only values that bigints changes', async () => {
    const small =
      '9007199254740991, 0.12345678901234567, 12345678901234567.5, 1e21, "a\\"9007199254740993", "9007199254740993"';
    const path = fileOf(`[${small}, {"9007199254740993": [-9007199254740992.0]}]\n9007199254740993`);
    expect(valuesOf(await read(path, undefined, { bigints: true }))).toEqual([
      [...JSON.parse(`[${small}]`), { '9007199254740993': [-9007199254740992n] }],
      9007199254740993n,
    ]);
  });
});

it('gives up on a line that never ends', async () => {
  const path = fileOf('1\n');
  truncateSync(path, 2 ** 27);
  await expect(read(path)).rejects.toMatchObject(failure('LIMIT_REACHED', /line 2 is longer than 64 MiB/));
});

it.each([
  [''],
  [5],
  ['a', { follow: 1 }],
  ['a', { tail: true }],
  ['a', { onInvalid: 1 }],
  ['a', { bigints: 1 }],
  ['a.gz', { follow: true }],
])('throws at once for the arguments %j, %j', (path, options) => {
  expect(() => ndjsonFile(path, options)).toThrow(expect.objectContaining({ code: 'INVALID_OPTION' }));
});

describe('following', () => {
  function follow(path, store = memoryStore()) {
    const job = createJob('test', { store });
    onTestFinished(() => job.close());
    const seen = observe(job.replayable('log', ndjsonFile(path, { follow: true })));
    const until = (isDone) => vi.waitUntil(isDone, { timeout: 60_000, interval: 5 });
    return { job, seen, until, has: (length) => until(() => seen.values.length >= length) };
  }

  it('waits for the file, and for the rest of a half-written line, over a restart too', async () => {
    const [path, store] = [fileOf(undefined), memoryStore()];
    const bytes = Buffer.from('1\n23\n"€"\n');
    const first = follow(path, store);
    await first.job.ready;
    appendFileSync(path, bytes.subarray(0, 3));
    await first.has(1);
    appendFileSync(path, bytes.subarray(3, 7));
    await first.has(2);
    await first.job.close();
    const second = follow(path, store);
    await second.job.ready;
    appendFileSync(path, bytes.subarray(7));
    await second.has(1);
    expect([first.seen.values, second.seen.values, second.seen.completed]).toEqual([[1, 23], ['€'], false]);
  });

  it.each([
    [/has shrunk/, (path) => truncateSync(path, 2)],
    [/has been replaced/, (path) => renameSync(fileOf('7\n8\n9\n'), path)],
    [/has been removed/, (path) => rmSync(path)],
  ])('fails when the file %s, and again after a restart', async (message, change) => {
    const [path, store] = [fileOf('1\n2\n'), memoryStore()];
    const first = follow(path, store);
    await first.has(2);
    change(path);
    await first.until(() => first.seen.error);
    await first.job.close();
    const second = follow(path, store);
    await second.until(() => second.seen.error);
    expect([first.seen, second.seen]).toMatchObject([
      { values: [1, 2], error: failure('FILE_CHANGED', message) },
      { values: [], error: failure('FILE_CHANGED', message) },
    ]);
  });

  it('counts as silence the wait at the end of the file, but not the reading up to there', async () => {
    vi.useFakeTimers({ now: 0, toFake: ['Date', 'setInterval', 'clearInterval'] });
    const [path, store] = [fileOf('1\n'), memoryStore()];
    function start() {
      const job = createJob('test', { store });
      onTestFinished(() => job.close());
      const time$ = job
        .replayable('log', ndjsonFile(path, { follow: true }))
        .pipe(withWatermark({ timestamp: (time) => time, advanceAfter: 100 }));
      const counts = observe(time$.pipe(windowAll(tumbling(10), count(), { id: 'counts' })));
      return { job, counts, first: firstValueFrom(time$) };
    }
    const before = start();
    await before.first;
    await before.job.close();
    appendFileSync(path, '2\n');
    const { job, counts, first } = start();
    // The memory store is done within this task, so the file has not even been opened yet.
    await job.ready;
    vi.advanceTimersByTime(1000);
    await first;
    await vi.waitUntil(() => counts.values.length > 0, { timeout: 60_000 });
    expect(valuesOf(counts.values)).toEqual([2]);
  });

  it('is caught up once it has read what was there', async () => {
    const { job, seen, until } = follow(fileOf('1\n'.repeat(50_000)));
    await until(() => job.status.sources.log?.caughtUp);
    expect(seen.values).toHaveLength(50_000);
  });

  it('stops waiting when it is closed', async () => {
    const items = ndjsonFile(fileOf('1\n2'), { follow: true })()[Symbol.asyncIterator]();
    await items.next();
    const waiting = items.next();
    await items.return();
    expect((await waiting).done).toBe(true);
  });
});
