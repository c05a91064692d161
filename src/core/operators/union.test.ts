import { Subject } from 'rxjs';
import { coProcess, count, keyBy, tumbling, union, windowAll, withWatermark } from 'tidemark';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { observe } from '../../../test/support/streams.js';

const timed = () => withWatermark({ timestamp: (ts) => ts });
const keyed = () => keyBy(() => 'a');

let warn;
beforeEach(() => {
  warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
});

describe('an input without time', () => {
  const passLeft = { onLeft: (event) => [event], onRight() {} };

  it.each([
    ['union', (timed$, untimed$) => union(timed$, untimed$)],
    ['union', (timed$, untimed$) => union(union(untimed$, timed$), new Subject())],
    ['coProcess', (timed$, untimed$) => timed$.pipe(keyed(), coProcess(untimed$.pipe(keyed()), passLeft))],
  ])('holds up no window behind a %s, and is warned of', (name, meet) => {
    const event$ = new Subject();
    const seen = observe(meet(event$.pipe(timed()), new Subject()).pipe(windowAll(tumbling(10), count())));
    event$.next(1);
    expect(warn).not.toHaveBeenCalled();
    for (const ts of [10, 20]) event$.next(ts);
    expect(seen.values.map(({ window }) => window.start)).toEqual([0, 10]);
    expect(warn).toHaveBeenLastCalledWith(expect.stringContaining(`${name}: an input has no timestamps`));
  });

  it('is not warned of where nothing waits for time', () => {
    const [event$, other$] = [new Subject(), new Subject()];
    const seen = observe(union(event$.pipe(timed()), other$).pipe(timed(), windowAll(tumbling(10), count())));
    event$.next(1);
    other$.next(2);
    event$.next(10);
    expect([seen.values.map(({ value }) => value), warn.mock.calls]).toEqual([[2], []]);
  });
});
