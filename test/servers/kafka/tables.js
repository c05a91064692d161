import { count, fromDebezium, groupRows, keyBy, lookup, sum, tableOf, toTable } from 'tidemark';
import { expect, it } from 'vitest';
import { input, kafka, output, settled, sorted, startWorker } from './support.js';

/** What compaction would leave of a topic. */
async function rowsOf({ read }) {
  const latest = new Map((await read()).map(({ key, text }) => [key, JSON.parse(text)]));
  return Object.fromEntries([...latest].filter(([, row]) => row !== null));
}

it('keeps a live table of a compacted topic, groups it across tasks, and writes tombstones', async () => {
  const compacted = { 'cleanup.policy': 'compact' };
  const [topic, out] = await Promise.all([kafka.createTopic('users', 3, compacted), output(2, compacted)]);
  const regions = ['north', 'south', 'east', 'west'];
  await kafka.send(
    topic,
    Array.from({ length: 12 }, (_, id) => ({ key: `u${id}`, value: { region: regions[id % 4] } })),
  );
  const worker = startWorker({ topics: [topic] }, (task) =>
    task.records(topic).pipe(
      toTable({ id: 'users' }),
      task.shuffle('regions', { by: ({ region }) => region }),
      groupRows(({ region }) => region, count(), { id: 'n' }),
      task.sink(out.topic, { value: ({ after }) => after }),
    ),
  );
  await settled(worker);
  expect(await rowsOf(out)).toEqual({ north: 3, south: 3, east: 3, west: 3 });
  await kafka.send(topic, [
    { key: 'u0' },
    { key: 'u4' },
    { key: 'u8', value: { region: 'east' } },
    { key: 'u1', value: { region: 'west' } },
  ]);
  await settled(worker);
  expect(await rowsOf(out)).toEqual({ south: 2, east: 4, west: 4 });
});

it('keeps the rows that move between tasks, through a second shuffle', async () => {
  const [topic, out] = await Promise.all([kafka.createTopic('users', 3), output()]);
  const users = Array.from({ length: 20 }, (_, id) => `u${id}`);
  const moves = [0, 1, 2, 3].flatMap((round) =>
    users.map((key, id) => ({ key, value: { place: (id + round) % 7, round } })),
  );
  await kafka.send(topic, moves);
  const worker = startWorker({ topics: [topic] }, (task) =>
    task
      .records(topic)
      .pipe(
        toTable({ id: 'users' }),
        task.shuffle('places', { by: ({ place }) => place }),
        task.shuffle('users'),
        task.sink(out.topic, { value: ({ after }) => after?.round }),
      ),
  );
  await settled(worker);
  expect(await rowsOf(out)).toEqual(Object.fromEntries(users.map((key) => [key, 3])));
});

it('looks events up in a shuffled table only once every task has read its part', async () => {
  const users = Array.from({ length: 3000 }, (_, id) => ({ id, name: `n${id}` }));
  const [table, events, out] = await Promise.all([
    input([], users),
    input([2999, 2998, 2997, 2996], []),
    output(),
  ]);
  startWorker({ topics: [table, events] }, (task) => {
    const user$ = task.topic(table).pipe(
      keyBy(({ id }) => id),
      toTable({ id: 'users' }),
      task.shuffle('users'),
    );
    return task.topic(events, { parse: (bytes) => Number(String(bytes)) }).pipe(
      keyBy((id) => id),
      task.shuffle('events'),
      lookup(
        user$,
        ({ key }) => key,
        (_, user) => user?.name ?? null,
        { id: 'names', wait: true },
      ),
      task.sink(out.topic),
    );
  });
  expect(sorted(await out.results(4))).toEqual(['n2996', 'n2997', 'n2998', 'n2999']);
});

it.each(['topic', 'records'])('follows a Debezium topic through task.%s', async (form) => {
  const [topic, out] = await Promise.all([kafka.createTopic('shop', 2), output()]);
  const source = { schema: 'public', table: 'orders', ts_ms: 1 };
  const change = (op, id, after) => ({
    key: { id },
    value: { op, source, before: op === 'd' ? { id } : null, after: after && { id, ...after } },
  });
  await kafka.send(topic, [
    ...[1, 2, 3, 4].map((id) => change('r', id, { user: id % 2 ? 'ada' : 'bob', amount: id })),
    change('u', 1, { user: 'bob', amount: 10 }),
    change('d', 2, null),
    { key: { id: 2 } },
  ]);
  const worker = startWorker({ topics: [topic] }, (task) =>
    task[form](topic).pipe(
      fromDebezium(),
      tableOf('orders', { id: 'orders' }),
      task.shuffle('users', { by: ({ user }) => user }),
      groupRows(
        ({ user }) => user,
        sum(({ amount }) => amount),
        { id: 'totals' },
      ),
      task.sink(out.topic, { value: ({ after }) => after }),
    ),
  );
  await settled(worker);
  expect(await rowsOf(out)).toEqual({ ada: 3, bob: 14 });
});
