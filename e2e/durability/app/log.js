// Page views per path and minute, from the log that the server has.
import { filter, lastValueFrom, NEVER, concat, from, map } from 'rxjs';
import { count, createJob, keyBy, toView, tumbling, windowBy, withWatermark } from 'tidemark';

const job = createJob('log', { checkpointEvery: 10 });
const fetchRows = async () => (await (await fetch('/data')).text()).trimEnd().split('\n').map(JSON.parse);

const countViews = (row$) =>
  lastValueFrom(
    row$.pipe(
      withWatermark({ timestamp: (e) => e.ts }),
      filter((e) => e.status < 400 && /(\.html|\/)$/.test(e.path)),
      keyBy((e) => e.path),
      windowBy(tumbling('1m'), count(), { id: 'views' }),
      toView({ id: 'all' }),
      map((rows) => rows.map(({ key, window, value }) => `${window.start} ${key} ${value}`).join('\n')),
    ),
  );

globalThis.log = {
  job,

  /** Reads on from the stored offset, calls `onLine` with the index of each line, and stalls at `stop`. */
  async replay(onLine, stop) {
    const rows = await fetchRows();
    async function* lines(after = -1) {
      for (let offset = after + 1; offset < rows.length; offset++) {
        onLine(offset);
        if (offset === stop) await new Promise(() => {});
        yield { value: rows[offset], offset };
      }
    }
    return countViews(job.replayable('log', lines, { onEnd: 'flush' }));
  },

  /** Pushes some lines as live events. The source ends with the file. */
  async push(start, end) {
    const rows = await fetchRows();
    const row$ = concat(from(rows.slice(start, end)), end < rows.length ? NEVER : []);
    return { counted: countViews(job.source('log', row$, { onEnd: 'flush' })) };
  },
};
