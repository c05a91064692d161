// Each query takes the streams of one job, and gives rows, a key's latest rows, or the changes of a live table.
export * from './joins.js';
export * from './reports.js';
export * from './rows.js';
export * from './windows.js';
