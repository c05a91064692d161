// The programs under "process" in scenarios/README.md.
import { keyedProcess, listState, valueState } from 'tidemark';
import { choose } from './choose.js';

export function program(spec, { id, onLate }) {
  const handlers = choose('program', spec.type, {
    probe: () => ({ onEvent: (event, { watermark }) => [{ id: event.id, watermark }] }),
    inactivity: () => inactivity(spec),
    alarm: () => alarm(spec),
    repeat: () => repeat(spec),
    sort: () => sort(onLate),
  });
  return keyedProcess(handlers, { id });
}

function inactivity({ timeout }) {
  return {
    state: { deadline: valueState(), count: valueState(0) },
    onEvent(_, { timestamp, state: { deadline, count }, timers }) {
      if (deadline.get() !== undefined) timers.delete(deadline.get());
      deadline.set(timestamp + timeout);
      timers.set(deadline.get());
      count.set(count.get() + 1);
    },
    *onTimer(_, { state: { deadline, count } }) {
      yield count.get();
      count.clear();
      deadline.clear();
    },
  };
}

function alarm({ offset }) {
  return {
    state: { sum: valueState(0) },
    onEvent({ value }, { timestamp, state: { sum }, timers }) {
      sum.set(sum.get() + value);
      if (value < 0) timers.delete(timestamp + offset);
      else timers.set(timestamp + offset);
    },
    onTimer: (_, { state, watermark }) => [{ sum: state.sum.get(), watermark }],
  };
}

function repeat({ interval, times }) {
  return {
    state: { sum: valueState(0), left: valueState() },
    onEvent({ value }, { timestamp, state: { sum, left }, timers }) {
      sum.set(sum.get() + value);
      if (left.get() !== undefined) return;
      left.set(times);
      timers.set(timestamp + interval);
    },
    *onTimer({ time }, { state: { sum, left }, timers }) {
      left.set(left.get() - 1);
      yield { sum: sum.get(), left: left.get() };
      if (left.get() > 0) return timers.set(time + interval);
      left.clear();
      sum.clear();
    },
  };
}

function sort(onLate) {
  return {
    state: { waiting: listState() },
    onEvent(event, { key, timestamp, watermark, state, timers }) {
      if (timestamp <= watermark) {
        onLate({ key, value: event });
      } else {
        state.waiting.add(event);
        timers.set(timestamp);
      }
    },
    onTimer({ time }, { state }) {
      const waiting = state.waiting.get();
      state.waiting.set(waiting.filter(({ ts }) => ts !== time));
      return waiting.filter(({ ts }) => ts === time).map(({ id }) => id);
    },
  };
}
