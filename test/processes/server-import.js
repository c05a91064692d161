// What a server does when it renders a page: it imports and builds, and subscribes to nothing.
import { Subject } from 'rxjs';

for (const name of ['setTimeout', 'setInterval', 'MessageChannel', 'BroadcastChannel']) {
  globalThis[name] = function () {
    throw new Error(`${name} was called.`);
  };
}

const { count, createJob, deliver, keyBy, toView, tumbling, windowBy, withWatermark } =
  await import('tidemark');
const { indexedDbStore } = await import('tidemark/indexeddb');
const { localForageStore } = await import('tidemark/localforage');
await import('tidemark/testing');

for (const store of [undefined, indexedDbStore(), localForageStore()]) {
  for (const tabs of ['separate', 'shared']) {
    createJob('analytics', { store, tabs })
      .source('events', new Subject(), { scope: 'tab' })
      .pipe(
        withWatermark({ timestamp: (e) => e.ts, advanceAfter: '2s' }),
        keyBy((e) => e.path),
        windowBy(tumbling('1m'), count(), { id: 'views' }),
        deliver({ id: 'upload', send() {} }),
        toView({ id: 'last-hour', keep: '1h' }),
      );
  }
}
console.log('built');
