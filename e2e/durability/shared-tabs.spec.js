import { crash } from 'tidemark/playwright';
import {
  checkpoint,
  close,
  distinct,
  eventually,
  expect,
  freeze,
  jobOf,
  NO_INTERVAL,
  onceEach,
  push,
  stick,
  test,
  tick,
  ticksOf,
  windowsOf,
} from './fixtures.js';

const MINUTE = 60_000;

/** Waits until one of the tabs leads the job and the others follow it, and gives that one. */
async function leaderOf(tabs) {
  let phases;
  const read = async () =>
    (phases = await Promise.all(tabs.map((page) => page.evaluate(() => app.phase)))).toSorted((a, b) =>
      a.localeCompare(b),
    );
  await expect.poll(read, { intervals: [50] }).toEqual([...tabs.slice(1).map(() => 'following'), 'running']);
  return tabs[phases.indexOf('running')];
}

const nameOf = (page) => JSON.parse(new URL(page.url()).searchParams.get('options')).tab;
const without = (tabs, page) => tabs.filter((other) => other !== page);

for (const isInsecure of [false, true]) {
  test.describe(isInsecure ? 'without Web Locks' : 'with Web Locks', () => {
    const shared = { tabs: 'shared', isInsecure };

    async function openAll(open, names, options) {
      const tabs = [];
      for (const tab of names) tabs.push(await open({ ...shared, tab, ...options }));
      return tabs;
    }

    test('three tabs count each event once as the leader is closed, crashed, frozen and stuck', async ({
      open,
      site,
    }) => {
      const options = { checkpointEvery: 50 };
      let tabs = await openAll(open, 'abc', options);
      const counts = {};
      async function tickIn(pages) {
        for (const page of pages) {
          const from = counts[nameOf(page)] ?? 0;
          await tick(page, nameOf(page), from, (counts[nameOf(page)] = from + 10));
        }
      }
      async function expectShownIn(pages) {
        const runs = Object.fromEntries(
          Object.entries(counts).map(([name, count]) => [name, `0-${count - 1}`]),
        );
        for (const page of pages) await eventually(page, () => app.shown.ticks).toEqual(runs);
      }

      for (const [name, leave] of [
        ['d', close],
        ['e', crash],
      ]) {
        const leader = await leaderOf(tabs);
        await tickIn([leader]);
        // A crash may lose the leader's own events, but not those that it was handed.
        if (leave === crash) await checkpoint(leader);
        tabs = without(tabs, leader);
        await tickIn(tabs);
        await leave(leader);
        await tickIn(tabs);
        await expectShownIn(tabs);
        tabs.push(...(await openAll(open, name, options)));
      }
      for (const halt of [freeze, stick]) {
        const leader = await leaderOf(tabs);
        await tickIn(tabs);
        // What a stuck leader has not saved is shown nowhere until it wakes.
        if (halt === stick) await expectShownIn(tabs).then(() => checkpoint(leader));
        const wake = await halt(leader, site);
        await tickIn(without(tabs, leader));
        await expectShownIn(without(tabs, leader));
        await wake();
        await tickIn(tabs);
        await expectShownIn(tabs);
      }
      await leaderOf(tabs);
    });

    test('the events that a stuck leader had not saved count once it wakes', async ({ open, site }) => {
      const tabs = await openAll(open, 'ab', NO_INTERVAL);
      const leader = await leaderOf(tabs);
      const [other] = without(tabs, leader);
      await checkpoint(other);
      await tick(leader, 'leader', 0, 10);
      const wake = await stick(leader, site);
      await tick(other, 'other', 0, 10);
      expect(await ticksOf(other)).toEqual({ other: '0-9' });
      await wake();
      await tick(leader, 'leader', 10, 20);
      expect(await ticksOf(leader)).toEqual({ other: '0-9', leader: '0-19' });
    });

    test('tabs that reload at once, amid input, lose and repeat nothing', async ({ open }) => {
      const tabs = await openAll(open, 'abc', { checkpointEvery: 5 });
      for (let from = 0; from < 100; from += 10) {
        await Promise.all(
          tabs.map((page) => tick(page, nameOf(page), from, from + 10).then(() => page.reload())),
        );
      }
      for (const page of tabs)
        await eventually(page, () => app.shown.ticks).toEqual({ a: '0-99', b: '0-99', c: '0-99' });
      await leaderOf(tabs);
    });

    for (const feed of ['live', 'replayable']) {
      test(`only the leader reads a ${feed} feed`, async ({ open, site }) => {
        let tabs = await openAll(open, 'abc', { feed, ...NO_INTERVAL });
        while (tabs.length > 0) {
          const leader = await leaderOf(tabs);
          await expect.poll(site.readers).toEqual([nameOf(leader)]);
          site.publish(10);
          for (const page of tabs)
            await eventually(page, () => app.shown.feed).toEqual({ feed: `0-${site.published - 1}` });
          await close(leader);
          tabs = without(tabs, leader);
          if (feed === 'replayable') site.publish(10);
        }
      });

      test(`a ${feed} feed that a stuck leader still receives counts once`, async ({ open, site }) => {
        const tabs = await openAll(open, 'ab', { feed, ...NO_INTERVAL });
        const leader = await leaderOf(tabs);
        const [other] = without(tabs, leader);
        await expect.poll(site.readers).toEqual([nameOf(leader)]);
        site.publish(10);
        await eventually(other, () => app.shown.feed).toEqual({ feed: '0-9' });
        await checkpoint(other);

        const wake = await stick(leader, site);
        await checkpoint(other);
        await expect.poll(() => site.readers().length).toBe(2);
        site.publish(10);
        await wake();
        await expect.poll(site.readers).toEqual([nameOf(other)]);
        site.publish(10);
        await checkpoint(leader);
        for (const page of tabs) await eventually(page, () => app.shown.feed).toEqual({ feed: '0-29' });
      });
    }

    test('checkpoint, drain, export, reset and import work from a follower', async ({ open, site }) => {
      const tabs = await openAll(open, 'ab', { delivers: true, ...NO_INTERVAL });
      const leader = await leaderOf(tabs);
      const [follower] = without(tabs, leader);
      const job = jobOf(follower);
      await push(follower, 'a@1', 'a@10');
      await job.drain();
      expect(distinct(site.received)).toEqual(['a [0,10) = 1']);
      await tick(follower, 'a', 0, 10);
      const snapshot = await job.export();

      await tick(follower, 'a', 10, 20);
      await job.reset();
      for (const page of tabs)
        expect(await page.evaluate(() => app.read())).toEqual({ ticks: {}, windows: [] });
      await expect(job.reset('nothing')).rejects.toMatchObject({ code: 'UNKNOWN_ID' });
      await expect(job.get('ticks runs', 'a')).rejects.toMatchObject({ code: 'NOT_READY' });

      await job.import(snapshot);
      await tick(follower, 'a', 10, 15);
      await job.checkpoint();
      await Promise.all(tabs.map(crash));
      expect(await ticksOf(await open(shared))).toEqual({ a: '0-14' });
    });

    test('a follower takes over when the leader closes its job', async ({ open }) => {
      const tabs = await openAll(open, 'ab', NO_INTERVAL);
      const leader = await leaderOf(tabs);
      await leader.evaluate(() => (app.tick('a', 0, 10), app.job.close()));
      expect(await ticksOf(await leaderOf(without(tabs, leader)))).toEqual({ a: '0-9' });
    });

    test('a request that the leader has taken on ends, though the leader gets stuck', async ({
      open,
      site,
    }) => {
      site.receiver = 'hang';
      const tabs = await openAll(open, 'ab', { delivers: true, ...NO_INTERVAL });
      const leader = await leaderOf(tabs);
      const [follower] = without(tabs, leader);
      await push(follower, 'a@1', 'a@10');
      const drained = jobOf(follower).drain();
      await expect.poll(() => site.received.length).toBe(1);
      site.receiver = 'accept';
      await stick(leader, site);
      await drained;
      expect(onceEach(site.receivedFrom(nameOf(follower)))).toEqual(site.receivedFrom(nameOf(leader)));
      expect(distinct(site.received)).toEqual(['a [0,10) = 1']);
    });

    test('a leader that freezes amid input and checkpoints holds up nobody', async ({ open }) => {
      const options = { ...shared, checkpointEvery: 1 };
      const pumping = await open({ ...options, pumps: true });
      for (let to = 10; to <= 30; to += 10) {
        await leaderOf([pumping]);
        const wake = await freeze(pumping);
        const other = await open(options);
        await tick(other, 'other', to - 10, to);
        expect((await ticksOf(other)).other).toBe(`0-${to - 1}`);
        await wake();
        await close(other);
      }
      expect((await ticksOf(pumping)).pumped).toMatch(/^0-\d+$/);
    });

    for (const [state, halt] of Object.entries({ frozen: freeze, stuck: stick })) {
      test(`the unsent results of a ${state} leader keep their ids`, async ({ open, site }) => {
        site.receiver = 'hang';
        const tabs = await openAll(open, 'ab', { delivers: true, ...NO_INTERVAL });
        const leader = await leaderOf(tabs);
        const [other] = without(tabs, leader);
        await push(leader, 'a@1', 'b@2', 'c@3', 'a@10');
        await checkpoint(leader);
        await expect.poll(() => site.received.length).toBe(3);
        const unsent = [...site.received];
        // The leader's request hangs on. Its successor may send the moment that it freezes.
        site.receiver = 'accept';
        // On waking it saves at once, before it can hear that it has been replaced.
        await leader.evaluate(() => void (app.onWake = () => (app.push('a@11'), void app.job.checkpoint())));
        const wake = await halt(leader, site);

        await push(other, 'd@12');
        await jobOf(other).drain();
        expect(onceEach(site.receivedFrom(nameOf(other)))).toEqual(unsent);
        await wake();
        await push(leader, 'a@20');
        await jobOf(leader).drain();
        const results = ['a [0,10) = 1', 'b [0,10) = 1', 'c [0,10) = 1', 'd [10,20) = 1'];
        expect(distinct(site.received).sort()).toEqual([...results, 'a [10,20) = 2'].sort());
      });
    }

    test('an idle tab does not end a visit that another keeps alive', async ({ context, open, site }) => {
      const start = Date.UTC(2030, 0, 1);
      await context.clock.install({ time: start - 60 * MINUTE });
      await context.clock.pauseAt(start);
      const tabs = await openAll(open, 'ab', { gap: '30m', advanceAfter: '1s', delivers: true });
      for (const [minute, page] of [
        [0, tabs[0]],
        [20, tabs[1]],
        [40, tabs[1]],
      ]) {
        await page.evaluate(() => app.push(`visit@${Date.now()}`));
        await checkpoint(page);
        await context.clock.fastForward((minute < 40 ? 20 : 31) * MINUTE);
      }
      await jobOf(tabs[0]).drain();
      const visit = [`visit [${start},${start + 70 * MINUTE}) = 3`];
      for (const page of tabs) expect(await windowsOf(page)).toEqual(visit);
      expect([site.received.length, distinct(site.received)]).toEqual([1, visit]);
    });
  });
}

test("the end of the leader's own events is not the end of the other tabs'", async ({ open }) => {
  const [leader, follower] = [await open({ tabs: 'shared' }), await open({ tabs: 'shared' })];
  for (const [name, page] of Object.entries({ leader, follower })) {
    await tick(page, name, 0, 3);
    await page.evaluate(() => app.endTicks());
    await checkpoint(page);
  }
  for (const page of [leader, follower])
    await eventually(page, () => app.shown.ticks).toEqual({ leader: '0-2', follower: '0-2' });
});

test('a reset takes down the rows of a view that the leader has left', async ({ open }) => {
  const [leader, follower] = [await open({ tabs: 'shared' }), await open({ tabs: 'shared' })];
  await tick(leader, 'a', 0, 3);
  await eventually(follower, () => app.shown.ticks).toEqual({ a: '0-2' });
  await leader.evaluate(() => app.ticking.unsubscribe());
  await jobOf(follower).reset();
  await eventually(follower, () => app.shown.ticks).toEqual({});
});
