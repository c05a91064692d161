export { matchPattern, type PatternOptions, type PatternResult } from './match-pattern.js';
export type { MatchedSoFar, Pattern, PatternStart } from './pattern.js';
