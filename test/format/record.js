// npm run build && node test/format/record.js NAME
// Records a fixture of job.js. What a release has recorded stands for its users' data, so none is recorded twice.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { fileStore } from 'tidemark/node';
import { FIXTURES, folderOf, IN_INBOX, IN_LOG, NOW, startJob } from './job.js';

Date.now = () => NOW;
const [fixture] = process.argv.slice(2);
assert(fixture in FIXTURES && !existsSync(folderOf(fixture)), 'Name a new entry of FIXTURES.');
const files = fileStore(fileURLToPath(folderOf(fixture)));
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
const { job, push, errors } = startJob({ ...files, open }, fixture);
push(0, 49);
await job.checkpoint();
push(49, IN_LOG);
await job.checkpoint();
push(IN_LOG, IN_INBOX);
isFull = true;
await assert.rejects(job.close(), { code: 'STORE_FAILED' });
assert.deepEqual(errors, []);
console.log(`Recorded ${files.location}.`);
