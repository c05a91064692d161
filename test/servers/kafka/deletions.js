import { aggregate, count, keyBy } from 'tidemark';
import { expect, it, vi } from 'vitest';
import { uniqueName, until } from './client.js';
import { failureOf, input, kafka, output, startWorker } from './support.js';

async function remove(topic) {
  await kafka.admin.deleteTopics({ topics: [topic] });
  await until('the deletion', async () => !(await kafka.admin.listTopics()).includes(topic));
}

it('skips no record of an input that has been made anew, and has grown past the old offset', async () => {
  vi.spyOn(console, 'warn').mockImplementation(() => {});
  const [topic, out] = await Promise.all([input([1]), output()]);
  const options = { name: uniqueName('anew'), topics: [topic] };
  const build = (onGap) => (task) => task.topic(topic, { onGap }).pipe(task.sink(out.topic));
  const first = startWorker(options, build());
  await out.results(1);
  await first.close();
  await remove(topic);
  await kafka.admin.createTopics({ topics: [topic], partitions: 1 });
  await kafka.reader(topic)();
  // The shared producer would go on with the old topic's sequence.
  const end = await kafka.begin(topic, [{ value: 2 }, { value: 3 }]);
  await end('commit');

  const second = startWorker(options, build());
  expect(await failureOf(second)).toMatchObject({
    code: 'SOURCE_GAP',
    message: expect.stringContaining('has been made anew, so'),
  });
  await second.close();
  const third = startWorker(options, build('skip'));
  expect(await out.results(3)).toEqual([1, 2, 3]);
  await third.close();

  startWorker(options, build());
  await (
    await kafka.begin(topic, [{ value: 4 }])
  )('commit');
  expect(await out.results(4)).toEqual([1, 2, 3, 4]);
});

it('refuses to count what is left in a shuffle once the state has been deleted', async () => {
  const [topic, out] = await Promise.all([input(['"a"']), output()]);
  const options = { name: uniqueName('reset'), topics: [topic] };
  const build = (task) =>
    task.topic(topic).pipe(
      keyBy((key) => key),
      task.shuffle('keys'),
      aggregate(count(), { id: 'n' }),
      task.sink(out.topic, { value: ({ value }) => value }),
    );
  const first = startWorker(options, build);
  await out.results(1);
  await first.close();
  await remove(`${options.name}-state`);
  await expect(startWorker(options, build).ready).rejects.toThrow(/is left from an earlier run/);

  await remove(`${options.name}-shuffle-keys`);
  startWorker(options, build);
  expect(await out.results(2)).toEqual([1, 1]);
});
