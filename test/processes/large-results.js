// Delivers that many results of 100 kB to a receiver that is down at first, and prints what it saw. Run it in a small heap.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { createJob, deliver, post } from 'tidemark';
import { fileStore } from 'tidemark/node';

const [folder, total] = [process.argv[2], Number(process.argv[3])];
const seen = { received: 0, isInOrder: true };
let refusals = 0;

const server = createServer(async (request, response) => {
  const batch = await json(request);
  if (refusals++ < 3) {
    seen.readWhileDown = job.status.sources.log.events;
    return response.writeHead(503).end();
  }
  for (const { value } of batch) seen.isInOrder &&= value.offset === seen.received++;
  response.end();
});
await once(server.listen(0, '127.0.0.1'), 'listening');

function* results() {
  for (let offset = 0; offset < total; offset++)
    yield { value: { offset, text: Buffer.alloc(100_000, `${offset}`).toString() }, offset };
}

const job = createJob('large', { store: fileStore(folder) });
await job
  .replayable('log', results)
  .pipe(deliver({ id: 'out', send: post(`http://127.0.0.1:${server.address().port}`, { timeout: '1h' }) }))
  .forEach(() => {});
await job.drain();
await job.close();
server.close();
console.log(JSON.stringify(seen));
