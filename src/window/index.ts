export type { Assigner, TimeWindow, WindowResult } from './assigner.js';
export { countEvictor, deltaEvictor, type Evictor, timeEvictor, type Timestamped } from './evictor.js';
export type { WindowOptions } from './operator.js';
export { eventTimeTrigger, type Trigger, type TriggerContext, type Verdict } from './trigger.js';
export { tumbling } from './tumbling.js';
export { windowAll, windowBy } from './window-by.js';
