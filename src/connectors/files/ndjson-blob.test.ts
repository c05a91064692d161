import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { ndjsonBlob } from 'tidemark';
import { ndjsonFile } from 'tidemark/node';
import { expect, it } from 'vitest';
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
