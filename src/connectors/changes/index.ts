export { type DebeziumOptions, fromDebezium } from './debezium.js';
export { tableOf } from './table-of.js';
export type { TableChange, Transaction } from './transaction.js';
