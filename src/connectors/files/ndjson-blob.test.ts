import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { ndjsonBlob } from 'tidemark';
import { ndjsonFile } from 'tidemark/node';
import { describe, expect, it } from 'vitest';
import { failure, fileOf, readAll, valuesOf } from '../../../test/support/files.js';

const TEXT = '\ufeff"é😀"\r\n\n{"id":9007199254740993}\n{oops\n2';
const OPTIONS = { bigints: true, onInvalid() {} };

/** A response that comes in pieces of this size. */
function responseOf(bytes, size) {
  let at = 0;
  const pull = (stream) =>
    at < bytes.length ? stream.enqueue(bytes.subarray(at, (at += size))) : stream.close();
  return new Response(new ReadableStream({ pull }));
}

it("gives a file's values and offsets, from any offset and in pieces of any size", async () => {
  const expected = await readAll(ndjsonFile(fileOf(TEXT), OPTIONS));
  expect(valuesOf(expected)).toEqual(['é😀', { id: 9007199254740993n }, 2]);
  const data = fc.oneof(
    fc.constantFrom(new Blob([TEXT]), new File([gzipSync(TEXT)], 'log.ndjson.gz')),
    fc.integer({ min: 1, max: 50 }).map((size) => responseOf(Buffer.from(TEXT), size)),
  );
  await fc.assert(
    fc.asyncProperty(data, async (one) => {
      const replay = ndjsonBlob(one, OPTIONS);
      for (const index of [-1, 0, 1, 2])
        expect(await readAll(replay, expected[index]?.offset)).toEqual(expected.slice(index + 1));
    }),
    { numRuns: 30 },
  );
});

describe('a gzip file of several members', () => {
  /** A file that comes in pieces of this size. */
  const fileOfPieces = (bytes, size) =>
    Object.assign(new File([], 'LOG.GZ'), { stream: () => responseOf(bytes, size).body });
  // Stored as it is, this line looks like the start of a member.
  const LOOKALIKE = Buffer.concat([gzipSync('').subarray(0, 10), Buffer.from('\n')]);

  it('is read whole, wherever its members and its pieces end', async () => {
    const bytes = Buffer.concat([Buffer.from('1\n'), LOOKALIKE, Buffer.from(TEXT)]);
    const expected = await readAll(ndjsonBlob(new Blob([bytes]), OPTIONS));
    const ends = fc.array(fc.nat(bytes.length), { maxLength: 4 });
    await fc.assert(
      fc.asyncProperty(ends, fc.integer({ min: 1, max: 200 }), fc.nat(1), async (cuts, size, level) => {
        const starts = [0, ...cuts.sort((a, b) => a - b)];
        const members = starts.map((start, i) => gzipSync(bytes.subarray(start, starts[i + 1]), { level }));
        const replay = ndjsonBlob(fileOfPieces(Buffer.concat(members), size), OPTIONS);
        expect(await readAll(replay)).toEqual(expected);
        expect(await readAll(replay, expected[1].offset)).toEqual(expected.slice(2));
      }),
      { numRuns: 40 },
    );
  });

  it.each([0, 1])('is refused if member %i is cut short', async (index) => {
    const members = ['1\n', '2\n'].map((text, i) => gzipSync(text).subarray(0, i === index ? -3 : undefined));
    await expect(readAll(ndjsonBlob(new File(members, 'log.gz')))).rejects.toMatchObject(
      failure('INVALID_JSON', /whole gzip file/),
    );
  });
});

it('refuses to go on in other bytes', async () => {
  const [{ offset }] = await readAll(ndjsonBlob(new Blob(['1\n2\n'])));
  await expect(readAll(ndjsonBlob(new Blob(['7\n2\n'])), offset)).rejects.toMatchObject(
    failure('FILE_CHANGED', /replaced/),
  );
});

it.each([
  [new File(['1\n{oops'], 'log.ndjson'), /ndjsonBlob: log.ndjson, line 2 .*oops/],
  [new File(['1\n'], 'log.gz'), /log.gz could not be read as a whole gzip file/],
])('names what is wrong with %o', async (file, message) => {
  await expect(readAll(ndjsonBlob(file))).rejects.toMatchObject(failure('INVALID_JSON', message));
});

it('reads a response that has not ended, and can be stopped', async () => {
  const response = new Response(
    new ReadableStream({ start: (stream) => stream.enqueue(Buffer.from('1\n')) }),
  );
  const values = [];
  for await (const { value } of ndjsonBlob(response)()) if (values.push(value)) break;
  expect(values).toEqual([1]);
});

it('throws at once for what it cannot read', async () => {
  const used = new Response('1');
  await used.text();
  for (const data of [undefined, 'log.ndjson', used])
    expect(() => ndjsonBlob(data)).toThrow(/data must be a Blob/);
  expect(() => ndjsonBlob(new Response('Not found', { status: 404 }))).toThrow(/got 404/);
  expect(() => ndjsonBlob(new Blob(), { follow: true })).toThrow(/follow/);
});
