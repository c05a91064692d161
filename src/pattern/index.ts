export { type Alert, type AlertOptions, alertWhen } from './alert-when.js';
export { funnel, type FunnelOptions } from './funnel.js';
export { matchPattern, type PatternOptions, type PatternResult } from './match-pattern.js';
export type { MatchedSoFar, Pattern, PatternStart } from './pattern.js';
