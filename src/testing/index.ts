export { type TestInput, testInput } from './input.js';
export { record, type Recording } from './record.js';
export { checkRecovery, type RecoveryDifference } from './check-recovery.js';
