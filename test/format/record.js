// npm run build && node test/format/record.js
// Records the fixture of stored format 1. What a release has recorded stands for its users' data: record again
// only to add an operator, and only while the test still passes for all the others.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { fileStore } from 'tidemark/node';
import { FIXTURE, IN_INBOX, IN_LOG, NOW, startJob } from './job.js';

Date.now = () => NOW;
rmSync(FIXTURE, { recursive: true, force: true });
const files = fileStore(fileURLToPath(FIXTURE));
await files.inbox('fixture').put(new Map([['damaged', 'set aside']]), false);

let isFull = false;
async function open(name) {
  const log = await files.open(name);
  const write = (method) => (chunks) => (isFull ? Promise.reject(new Error('full')) : log[method](chunks));
  return {
    read: () => log.read(),
    append: write('append'),
    replace: write('replace'),
    close: () => log.close(),
  };
}

// A base, then a delta, and then a failed checkpoint, which leaves its events in the inbox.
const { job, push, errors } = startJob({ ...files, open });
push(0, 49);
await job.checkpoint();
push(49, IN_LOG);
await job.checkpoint();
push(IN_LOG, IN_INBOX);
isFull = true;
await assert.rejects(job.close(), { code: 'STORE_FAILED' });
assert.deepEqual(errors, []);
console.log(`Recorded ${files.location}.`);
