// A worker that tells its parent how its tasks are. SIGTERM closes it, after which the process must end by itself.
import { connectionsApiChannel, endTxnV3 } from '@platformatic/kafka';
import { kafkaWorker } from 'tidemark/kafka';
import { rocksDbStore } from 'tidemark/rocksdb';

const { name, brokers, scenario, inputs, output, folder } = JSON.parse(process.argv[2]);
const { pipelines } = await import(`./${scenario}.js`);
const store = folder && rocksDbStore(folder, { cache: 200 });
const worker = kafkaWorker(
  { name, brokers, topics: Object.values(inputs), store, checkpointEvery: 200, sessionTimeout: '4s' },
  (task) =>
    pipelines((topic) => task.records(inputs[topic]), task).map((result$) => result$.pipe(task.sink(output))),
);
worker.status$.subscribe(({ health, errors, tasks }) => {
  const running = tasks.filter(({ phase }) => phase === 'running').map(({ partition }) => partition);
  if (process.connected) process.send({ health, running, errors: errors.map(String) });
});

// Told `{ signal, when }`, it sends itself that signal just before a transaction commits, or just after.
process.on('message', ({ signal, when }) => {
  const channel = when === 'before' ? connectionsApiChannel.start : connectionsApiChannel.asyncStart;
  channel.subscribe(function strike({ apiKey }) {
    if (apiKey !== endTxnV3.api.key) return;
    channel.unsubscribe(strike);
    process.kill(process.pid, signal);
  });
});
process.channel.unref();
process.on('SIGTERM', () => void worker.close());
process.on('disconnect', () => process.exit(1));
