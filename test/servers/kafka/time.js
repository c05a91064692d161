import { filter, firstValueFrom, from, map, pipe, toArray } from 'rxjs';
import {
  count,
  intervalJoin,
  keyBy,
  sum,
  tumbling,
  windowBy,
  withProcessingTime,
  withWatermark,
} from 'tidemark';
import { expect, it } from 'vitest';
import { uniqueName, until } from './client.js';
import { failureOf, input, kafka, output, settled, sorted, startWorker } from './support.js';

const T0 = Date.UTC(2020, 0, 1);
const at = (second, key = 'a') => ({ ts: T0 + second * 1000, key });
const END = at(1000, 'end');
const timed = (options) =>
  pipe(
    withWatermark({ timestamp: ({ ts }) => ts, ...options }),
    filter(({ key }) => key !== 'end'),
  );
const brief = map(({ key, window, value }) => `${key}@${(window.start - T0) / 1000}=${value}`);

const counting = (task, topic, options) =>
  task.topic(topic).pipe(
    timed(options),
    keyBy(({ key }) => key),
    task.shuffle('keys'),
    windowBy(tumbling('10s'), count(), { id: 'n' }),
  );

it('drops behind a shuffle exactly the events that one process finds late', async () => {
  const events = Array.from({ length: 300 }, (_, index) =>
    at(index - ((index * 7) % 13), `k${index % 5}`),
  ).concat(END);
  const [topic, out] = await Promise.all([input(events), output()]);
  const late = [];
  const alone = from(events).pipe(
    timed(),
    keyBy(({ key }) => key),
    windowBy(tumbling('10s'), count(), { onLate: (event) => late.push(event) }),
  );
  const expected = await firstValueFrom(alone.pipe(brief, toArray()));
  const worker = startWorker({ topics: [topic] }, (task) =>
    counting(task, topic).pipe(brief, task.sink(out.topic)),
  );
  expect(sorted(await out.results(expected.length))).toEqual(sorted(expected));
  expect(worker.status.tasks[0].job.operators.n.late).toBe(late.length);
  expect(late.length).toBeGreaterThan(20);
});

it('waits for a partition that has not spoken, and says which', async () => {
  const [topic, out] = await Promise.all([input([at(1), END], []), output()]);
  const worker = startWorker({ topics: [topic] }, (task) =>
    counting(task, topic).pipe(brief, task.sink(out.topic)),
  );
  await settled(worker);
  expect(await out.read()).toEqual([]);
  expect(worker.status.tasks.map(({ waitingFor }) => waitingFor)).toEqual([{ keys: [1] }, { keys: [1] }]);
  await kafka.send(
    topic,
    [at(2), END].map((value) => ({ partition: 1, value })),
  );
  expect(await out.results(1)).toEqual(['a@0=2']);
});

it('goes on without an empty partition after idleAfter, through two shuffles, and makes nothing late as all wake', async () => {
  const keys = ['a', 'b', 'c', 'd', 'e', 'f'];
  const round = (second) => keys.map((key) => at(second, key));
  const [topic, out] = await Promise.all([input([...round(1), ...round(11)], [], []), output()]);
  const worker = startWorker({ topics: [topic] }, (task) =>
    counting(task, topic, { idleAfter: 100 }).pipe(
      keyBy(() => 'all'),
      task.shuffle('all'),
      windowBy(
        tumbling('10s'),
        sum(({ value }) => value),
        { id: 'total' },
      ),
      brief,
      task.sink(out.topic),
    ),
  );
  for (const rounds of [1, 2]) {
    await out.results(rounds);
    await settled(worker);
    await kafka.send(
      topic,
      round(rounds * 10 + 11).map((value) => ({ partition: rounds, value })),
    );
  }
  expect(await out.results(3)).toEqual(['all@0=6', 'all@10=6', 'all@20=6']);
});

it('waits for a task that was idle, and has stopped with records to read', async () => {
  const [topic, out] = await Promise.all([input([at(1), at(11)], []), output()]);
  const options = { name: uniqueName('lagging'), topics: [topic] };
  // Task 0 has this key.
  const build = (task) => counting(task, topic, { idleAfter: 100 }).pipe(brief, task.sink(out.topic));
  const first = startWorker(options, build);
  await out.results(1);
  await kafka.send(
    topic,
    ['{', at(12)].map((value) => ({ partition: 1, value })),
  );
  await failureOf(first);
  await kafka.send(topic, [{ partition: 0, value: END }]);
  await until('the end to arrive', () => {
    const [{ job }] = first.status.tasks;
    return job.sources[topic].committed[0] === 3 && first.status.tasks[0].waitingFor.keys.join() === '1';
  });
  await first.close();
  startWorker({ ...options, onInvalid() {} }, build);
  expect(await out.results(2)).toEqual(['a@0=1', 'a@10=2']);
});

it('waits in a join for such a task, when only the other side moves on', async () => {
  const [left, right, out] = await Promise.all([input([], []), input([], []), output()]);
  const options = { name: uniqueName('sides'), topics: [left, right] };
  const side = (task, topic, name) =>
    task.topic(topic).pipe(
      timed({ idleAfter: 100 }),
      keyBy(({ key }) => key),
      task.shuffle(name),
    );
  const build = (task) =>
    side(task, left, 'left').pipe(
      intervalJoin(side(task, right, 'right'), { lower: 0, upper: 0 }, () => 'met', { id: 'j' }),
      task.sink(out.topic),
    );
  const first = startWorker(options, build);
  const waitingFor = () => first.status.tasks[0]?.waitingFor;
  await first.ready;
  await until('idleness', () => Object.values(waitingFor()).flat().length === 0);
  await kafka.send(
    left,
    ['{', at(1)].map((value) => ({ partition: 1, value })),
  );
  await failureOf(first);
  await kafka.send(
    right,
    [at(1), END].map((value) => ({ partition: 0, value })),
  );
  await until(
    'the end to arrive',
    () => first.status.tasks[0].job.operators['shuffle right'].watermark > T0 + 1000,
  );
  await first.close();
  startWorker({ ...options, onInvalid() {} }, build);
  expect(await out.results(1)).toEqual([{ key: 'a', value: 'met' }]);
});

it('lets time run on across a shuffle with advanceAfter', async () => {
  const [topic, out] = await Promise.all([input([at(9.5)], [at(9.6)]), output()]);
  startWorker({ topics: [topic] }, (task) =>
    counting(task, topic, { advanceAfter: 100 }).pipe(brief, task.sink(out.topic)),
  );
  expect(await out.results(1)).toEqual(['a@0=2']);
});

it('lets processing time pass in a task that has no events', async () => {
  const [topic, out] = await Promise.all([input([1], []), output()]);
  startWorker({ topics: [topic] }, (task) =>
    task
      .topic(topic)
      .pipe(
        withProcessingTime(),
        keyBy(String),
        task.shuffle('keys'),
        windowBy(tumbling(100), count(), { id: 'n' }),
        task.sink(out.topic),
      ),
  );
  expect(await out.results(1)).toMatchObject([{ key: '1', value: 1 }]);
});

it('joins two topics of different widths as one process does', async () => {
  const events = (step) => Array.from({ length: 60 }, (_, index) => at(index * step, `k${index % 7}`));
  const [orders, payments] = [events(2), events(3)];
  const spread = (values, width) =>
    Array.from({ length: width }, (_, partition) =>
      values.filter((_, index) => index % width === partition).concat(END),
    );
  const [left, right, out] = await Promise.all([
    input(...spread(orders, 3)),
    input(...spread(payments, 2)),
    output(),
  ]);
  const keyed = pipe(
    timed(),
    keyBy(({ key }) => key),
  );
  const join = (other$, options) =>
    intervalJoin(other$, { lower: '-20s', upper: '20s' }, (a, b) => [a, b], options);
  const expected = await firstValueFrom(
    from(orders).pipe(keyed, join(from(payments).pipe(keyed), {}), toArray()),
  );
  const worker = startWorker({ topics: [left, right] }, (task) =>
    task
      .topic(left)
      .pipe(
        keyed,
        task.shuffle('left'),
        join(task.topic(right).pipe(keyed, task.shuffle('right')), { id: 'j' }),
        task.sink(out.topic),
      ),
  );
  await settled(worker);
  expect(sorted(await out.results(expected.length))).toEqual(sorted(expected));
  expect(expected.length).toBeGreaterThan(60);
  // The task that the narrower topic has no partition for holds no time back.
  for (const { job } of worker.status.tasks)
    expect(job.operators.j).toMatchObject({ watermark: END.ts - 1, keys: 0 });
});
