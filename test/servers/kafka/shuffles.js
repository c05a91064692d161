import { map, tap } from 'rxjs';
import { count, countTrigger, intervalJoin, keyBy, session, toView, windowBy, withWatermark } from 'tidemark';
import { expect, it } from 'vitest';
import { until } from './client.js';
import { input, settled, startWorker } from './support.js';

const T0 = Date.UTC(2020, 0, 1);

it('reads the topic that is behind in event time, of two that meet behind shuffles', async () => {
  const seconds = (length, step) => Array.from({ length }, (_, index) => index * step);
  const [dense, sparse] = await Promise.all([input(seconds(1000, 1)), input(seconds(100, 10))]);
  const read = { [dense]: 0, [sparse]: 0 };
  let lead = 0;
  const worker = startWorker({ topics: [dense, sparse] }, (task) => {
    const side = (topic) =>
      task.topic(topic).pipe(
        tap((second) => {
          read[topic] = second;
          lead = Math.max(lead, Math.abs(read[sparse] - read[dense]));
        }),
        withWatermark({ timestamp: (second) => T0 + second * 1000 }),
        keyBy((second) => second),
        task.shuffle(topic),
      );
    return side(dense).pipe(intervalJoin(side(sparse), { lower: 0, upper: '1s' }, () => 1, { id: 'j' }));
  });
  await settled(worker);
  expect(read).toEqual({ [dense]: 999, [sparse]: 990 });
  expect(lead).toBeLessThanOrEqual(20);
});

it('drops from a view behind a shuffle the sessions that have merged', async () => {
  const topic = await input([0, 100, 50]);
  let sizes;
  const worker = startWorker({ topics: [topic] }, (task) =>
    task.topic(topic).pipe(
      withWatermark({ timestamp: (millis) => T0 + millis, maxDelay: 200 }),
      keyBy(() => 'ada'),
      windowBy(session(60), count(), { id: 'visits', trigger: countTrigger(1) }),
      task.shuffle('visits'),
      toView({ id: 'view' }),
      map((rows) => (sizes = rows.map(({ value }) => value))),
    ),
  );
  await until('the merged session', () => sizes?.includes(3));
  expect([sizes, worker.status.errors]).toEqual([[3], []]);
});
