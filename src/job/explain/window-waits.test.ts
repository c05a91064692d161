import fc from 'fast-check';
import {
  calendar,
  count,
  countWindow,
  earlyTrigger,
  eventTimeTrigger,
  fillWindows,
  globalWindow,
  joinWindow,
  session,
  sliding,
  tumbling,
  windowAll,
  windowBy,
} from 'tidemark';
import { expect, it } from 'vitest';
import { explaining } from '../../../test/support/explaining.js';
import { observe } from '../../../test/support/streams.js';

const events = fc.array(fc.tuple(fc.constantFrom('a', 'b'), fc.integer({ min: 0, max: 60 })), {
  minLength: 1,
  maxLength: 12,
});
const general = { trigger: { ...eventTimeTrigger(), name: 'own' } };

it.each([
  ['tumbling', tumbling(10), {}],
  ['tumbling, with lateness', tumbling(10), { allowedLateness: 15 }],
  ['sliding', sliding(10, 4, { offset: 1 }), { allowedLateness: 7 }],
  ['sliding, with gaps', sliding(3, 10), {}],
  ['session', session(5), {}],
  ['general', sliding(10, 4), { ...general, allowedLateness: 7 }],
  ['general, merging', session(5), general],
])(
  'lists just the windows that go on to fire, and the event that fires the first: %s',
  (_, assigner, options) =>
    fc.assert(
      fc.asyncProperty(events, async (history) => {
        const { job, input, push } = explaining();
        const keyed$ = input('events', { maxDelay: 20 });
        const { values } = observe(
          keyed$.pipe(windowBy(assigner, count(), { id: 'w', onLate() {}, ...options })),
        );
        push(history.map(([key, time]) => `${key}@${time}`).join(' '));
        const { waits, heldBy, watermark } = await job.explain('w', 'a');
        const windowsOf = (results) => results.filter(({ key }) => key === 'a').map(({ window }) => window);
        const listed = (what) => waits.filter((wait) => wait.what === what).map(({ window }) => window);
        const kept = windowsOf(values.splice(0)).filter(
          ({ end }) => end - 1 + (options.allowedLateness ?? 0) > watermark,
        );
        const texts = (windows) => new Set(windows.map(({ start, end }) => `${start} ${end}`));
        expect(texts(listed('closedWindow'))).toEqual(texts(kept));

        const open = listed('window');
        if (open.length > 0) {
          push(`other@${heldBy.needs - 1}`);
          expect(windowsOf(values)).toEqual([]);
          push(`other@${heldBy.needs}`);
          expect(windowsOf(values)).toEqual([open[0]]);
        }
        push('other@1000');
        expect(windowsOf(values)).toEqual(open);
        await job.close();
      }),
      { numRuns: 25 },
    ),
);

it('says it in a sentence, with dates', async () => {
  const { job, input, push } = explaining();
  input('events', { maxDelay: '5s' })
    .pipe(windowBy(calendar('day', { timeZone: 'Europe/Paris' }), count(), { id: 'days' }))
    .subscribe();
  push(`a@${Date.UTC(2024, 0, 1, 22)}`);
  expect((await job.explain('days', 'a')).sentence).toBe(
    'windowBy "days", key "a": Its window [2023-12-31T23:00:00Z, 2024-01-01T23:00:00Z) fires when the watermark ' +
      'reaches 2024-01-01T22:59:59.999Z.\nThe watermark is at 2024-01-01T21:59:54.999Z, 1 h short.\nThe source "events" ' +
      'has got to 2024-01-01T22:00:00Z, and needs an event of 2024-01-01T23:00:05Z or later, as maxDelay is 5 s. ' +
      'Only events move its time, since it has no advanceAfter.',
  );
});

it('lists the first 100 of a billion sliding windows', async () => {
  const { job, input, push } = explaining();
  input()
    .pipe(windowBy(sliding(1e9, 1), count(), { id: 'w' }))
    .subscribe();
  push('a@5');
  const { waits, isPartial } = await job.explain('w', 'a');
  expect([waits.length, waits[0].until, waits[99].until, isPartial]).toEqual([100, 5, 104, true]);
});

it('names a trigger that has not fired, its timers, and the lack of one', async () => {
  const { job, input, push, waits } = explaining();
  const keyed$ = input();
  keyed$.pipe(windowBy(countWindow(3), count(), { id: 'threes' })).subscribe();
  keyed$.pipe(windowAll(globalWindow(), count(), { id: 'all' })).subscribe();
  keyed$.pipe(windowBy(tumbling(10), count(), { id: 'early', trigger: earlyTrigger('1h') })).subscribe();
  push('a@1 a@2');
  expect((await job.explain('threes', 'a')).sentence).toBe(
    'windowBy "threes", key "a": Its global window fires only when the trigger says so (countTrigger, whose state is 2).',
  );
  expect((await job.explain('all', null)).sentence).toContain('has no trigger, and so never fires');
  expect(await waits('early')).toEqual(['window watermark 9', expect.stringMatching(/^timer clock \d{13}$/)]);
});

it('explains a join of windows, and the windows that are filled', async () => {
  const { input, push, waits } = explaining();
  const keyed$ = input();
  keyed$.pipe(joinWindow(keyed$, tumbling(10), () => 1, { id: 'pairs' })).subscribe();
  keyed$
    .pipe(windowBy(tumbling(10), count(), { id: 'w' }), fillWindows(tumbling(10), 0, { id: 'filled' }))
    .subscribe();
  push('a@1');
  expect(await waits('pairs')).toEqual(['window watermark 9']);
  push('b@12');
  expect([await waits('pairs'), await waits('filled')]).toEqual([[], ['window watermark 19']]);
});

it('points to late events, and to a key of another type', async () => {
  const { job, input, subjects } = explaining();
  input()
    .pipe(windowBy(tumbling(10), count(), { id: 'w', onLate() {} }))
    .subscribe();
  subjects.get('events').next({ key: 7, ts: 50 });
  subjects.get('events').next({ key: '7', ts: 5 });
  const { sentence, late } = await job.explain('w', '7');
  expect(late).toBe(1);
  expect(sentence).toMatch(/no open window.*Did you mean the key 7\?.*1 event, of any key, came too late/s);
});
