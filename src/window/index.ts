export type { Assigner, WindowResult } from './assigners/assigner.js';
export type { TimeWindow } from './boundaries.js';
export {
  countEvictor,
  deltaEvictor,
  type Evictor,
  timeEvictor,
  type Timestamped,
} from './triggers/evictor.js';
export { fillWindows, type FillOptions } from './fill-windows.js';
export { countWindow, globalWindow } from './assigners/global.js';
export { mergeNeighbors } from './general/merging.js';
export type { WindowOptions } from './operator.js';
export { session } from './assigners/session.js';
export { sliding } from './assigners/sliding.js';
export { eventTimeTrigger, type Trigger, type TriggerContext, type Verdict } from './triggers/trigger.js';
export { continuousTrigger, countTrigger, deltaTrigger, earlyTrigger, purging } from './triggers/triggers.js';
export { tumbling } from './assigners/tumbling.js';
export { windowAll, windowBy } from './window-by.js';
