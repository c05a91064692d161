// Follows a CSV file, and reports all the rows that its state holds whenever one comes.
import { aggregate, collect, createJob, keyBy } from 'tidemark';
import { csvFile } from 'tidemark/csv';
import { fileStore } from 'tidemark/node';

const [path, folder] = process.argv.slice(2);
const job = createJob('rows', { store: fileStore(folder), checkpointEvery: 2 });
job
  .replayable('file', csvFile(path, { columns: { n: 'number', text: 'string' }, follow: true }))
  .pipe(
    keyBy(() => null),
    aggregate(collect(), { id: 'rows' }),
  )
  .subscribe(({ value }) => process.send(value));
await job.ready;
process.send([]);
