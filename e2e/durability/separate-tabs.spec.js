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
} from './fixtures.js';

for (const isInsecure of [false, true]) {
  test.describe(isInsecure ? 'without Web Locks' : 'with Web Locks', () => {
    const options = { isInsecure, ...NO_INTERVAL };

    test('each tab has its own state, which a reload resumes', async ({ open }) => {
      const tabs = { a: await open(options), b: await open(options), c: await open(options) };
      for (let to = 10; to <= 30; to += 10) {
        for (const [name, page] of Object.entries(tabs)) await tick(page, name, to - 10, to);
        await Promise.all(Object.values(tabs).map((page) => page.reload()));
        for (const [name, page] of Object.entries(tabs))
          expect(await ticksOf(page)).toEqual({ [name]: `0-${to - 1}` });
      }
    });

    test('a duplicated tab starts empty, and leaves the original alone', async ({ context, open }) => {
      const original = await open(options);
      await tick(original, 'a', 0, 10);
      await checkpoint(original);
      // As with the browser's own command, the new tab gets a copy of sessionStorage.
      const [copy] = await Promise.all([
        context.waitForEvent('page'),
        original.evaluate(() => void window.open(location.href)),
      ]);
      await jobOf(copy).ready();
      await tick(copy, 'b', 0, 10);
      await tick(original, 'a', 10, 20);
      await copy.reload();
      expect(await ticksOf(copy)).toEqual({ b: '0-9' });
      expect(await ticksOf(original)).toEqual({ a: '0-19' });
    });

    test('the next new tab picks up what a closed one left', async ({ open }) => {
      const [first, second] = [await open(options), await open(options)];
      await tick(first, 'a', 0, 10);
      await tick(second, 'b', 0, 10);
      await close(second);
      expect(await ticksOf(await open(options))).toEqual({ b: '0-9' });
      await close(first);
      expect(await ticksOf(await open(options))).toEqual({ a: '0-9' });
    });

    test('the next new tab picks up what a crashed one had saved', async ({ open }) => {
      const [first, second] = [await open(options), await open(options)];
      await tick(first, 'a', 0, 10);
      await tick(second, 'b', 0, 10);
      await checkpoint(second);
      await crash(second);
      expect(await ticksOf(await open(options))).toEqual({ b: '0-9' });
    });

    test('tabs that open at the same moment end with a state each', async ({ context, open }) => {
      const first = await open(options);
      await first.evaluate(() => ['a', 'b', 'c'].forEach(() => window.open(location.href, '', 'noopener')));
      await expect.poll(() => context.pages().length).toBe(4);
      const tabs = context.pages();
      for (const page of tabs) await jobOf(page).ready();
      for (const [index, page] of tabs.entries()) await tick(page, `tab ${index}`, 0, 10);
      for (const [index, page] of tabs.entries())
        expect(await ticksOf(page)).toEqual({ [`tab ${index}`]: '0-9' });
    });

    test('a tab keeps its state over a reload, though a lower place is free', async ({ open }) => {
      const [first, second] = [await open(options), await open(options)];
      await tick(second, 'b', 0, 10);
      await close(first);
      await second.reload();
      expect(await ticksOf(second)).toEqual({ b: '0-9' });
    });
  });
}

test('without Web Locks, a new tab takes the place of a stuck one, and nothing counts twice', async ({
  open,
  site,
}) => {
  const options = { isInsecure: true, ...NO_INTERVAL };
  const first = await open(options);
  await tick(first, 'a', 0, 10);
  await checkpoint(first);
  await tick(first, 'a', 10, 20);
  const wake = await stick(first, site);
  const second = await open(options);
  await tick(second, 'b', 0, 10);
  await checkpoint(second);
  await wake();

  expect(await ticksOf(first)).toEqual({ a: '10-19' });
  expect(await ticksOf(second)).toEqual({ a: '0-9', b: '0-9' });
});

for (const [end, leave] of Object.entries({ closed: close, crashed: crash })) {
  test(`an open tab delivers the results of one that has ${end}`, async ({ open, site }) => {
    site.receiver = 'refuse';
    const [staying, leaving] = [
      await open({ tab: 'staying', delivers: true }),
      await open({ delivers: true }),
    ];
    await push(leaving, 'a@1', 'b@2', 'b@3', 'a@10');
    await checkpoint(leaving);
    await expect.poll(() => site.received.length).toBeGreaterThan(0);
    const refused = site.received.slice(0, 2);
    await leave(leaving);

    site.receiver = 'accept';
    await expect.poll(() => onceEach(site.receivedFrom('staying'))).toEqual(refused);
    expect(distinct(site.received)).toEqual(['a [0,10) = 1', 'b [0,10) = 2']);
    await jobOf(staying).drain();

    // The next tab has the open window, and nothing left to send.
    const next = await open({ tab: 'next', delivers: true });
    await push(next, 'a@20');
    await jobOf(next).drain();
    expect(distinct(site.receivedFrom('next'))).toEqual(['a [10,20) = 1']);
    expect(onceEach(site.received)).toHaveLength(3);
  });
}

test('a new tab delivers the results of all the closed ones', async ({ open, site }) => {
  site.receiver = 'refuse';
  const tabs = [
    await open({ delivers: true }),
    await open({ delivers: true }),
    await open({ delivers: true }),
  ];
  for (const [index, page] of tabs.entries()) {
    await push(page, `tab ${index}@1`, 'a@10');
    await checkpoint(page);
  }
  await Promise.all(tabs.map(close));

  Object.assign(site, { received: [], receiver: 'accept' });
  await open({ delivers: true });
  await expect
    .poll(() => distinct(site.received).sort())
    .toEqual([0, 1, 2].map((n) => `tab ${n} [0,10) = 1`));
});

for (const [state, halt] of Object.entries({ frozen: freeze, stuck: stick })) {
  test(`a tab keeps its state over a reload while another is ${state}`, async ({ open, site }) => {
    const options = { delivers: true, ...NO_INTERVAL };
    const [halted, page] = [await open(options), await open(options)];
    await tick(halted, 'a', 0, 10);
    await tick(page, 'b', 0, 10);
    await checkpoint(halted);
    await eventually(halted, async () => (await navigator.locks.query()).pending.length).toBe(2);

    const wake = await halt(halted, site);
    await page.reload();
    expect(await ticksOf(page)).toEqual({ b: '0-9' });
    await wake();
    expect(await ticksOf(halted)).toEqual({ a: '0-9' });
  });
}

test('a reset also empties what closed tabs left, but not the open ones', async ({ open }) => {
  const tabs = [];
  for (const name of ['first', 'resets', 'stays', 'last']) {
    tabs.push(await open(NO_INTERVAL));
    await tick(tabs.at(-1), name, 0, 5);
    await checkpoint(tabs.at(-1));
    await tick(tabs.at(-1), name, 5, 10);
  }
  const [first, resets, stays, last] = tabs;
  await close(first);
  await close(last);
  const slots = async () =>
    (await navigator.locks.query()).held.filter(({ name }) => /\d$/.test(name)).length;
  await eventually(resets, slots).toBe(2);
  await jobOf(resets).reset();
  expect([await ticksOf(await open()), await ticksOf(await open())]).toEqual([{}, {}]);
  await stays.reload();
  expect([await ticksOf(resets), await ticksOf(stays)]).toEqual([{}, { stays: '0-9' }]);
});
