/** @module tidemark/csv */
export { type CsvColumnType, csvFile, type CsvOptions, type CsvRow } from './connectors/files/csv-file.js';
