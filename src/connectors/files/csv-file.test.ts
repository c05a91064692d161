import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { csvFile } from 'tidemark/csv';
import { describe, expect, it } from 'vitest';
import { failure, fileOf, readAll, valuesOf } from '../../../test/support/files.js';

const columns = { ts: 'time', user: 'string', amount: 'number' };
const TEN = Date.parse('2026-03-01T10:00Z');
const CLEAN = 'ts,user,amount\n2026-03-01T10:00:00Z,Zoë €,12.5\n1772359200001,"a ""b""\nc",-3\n';
const ROWS = [
  { ts: TEN, user: 'Zoë €', amount: 12.5 },
  { ts: TEN + 1, user: 'a "b"\nc', amount: -3 },
];

const read = async (content, options?) =>
  valuesOf(await readAll(csvFile(fileOf(content, 'a.csv'), { columns, ...options })));
const rowEnds = (text, end) => text.replace(/\n(?!c)/g, end);

describe('a file as it is saved', () => {
  it.each([
    ['clean', CLEAN],
    ['with a BOM and CRLF', `\ufeff${rowEnds(CLEAN, '\r\n')}`],
    ['with CR', rowEnds(CLEAN, '\r')],
    ['without a last line break', CLEAN.trim()],
    ['with semicolons and decimal commas', `sep=;\n${CLEAN.replaceAll(',', ';').replace('12.5', '12,5')}`],
    ['with tabs', CLEAN.replaceAll(',', '\t')],
    ['with spaces after the commas', CLEAN.replaceAll(',', ', ')],
    ['under a title', `Sales, "March\n,,\nUser,all\n\n${CLEAN}`],
    ['with empty rows', rowEnds(CLEAN, '\n,,\n\n \n')],
    ['with empty columns', rowEnds(CLEAN, ',,\n')],
    ['with other letter case', CLEAN.replace('ts,user,amount', '"TS", User ,AMOUNT')],
    ['with a line break in the header', rowEnds(CLEAN, ',x\n').replace(',x', ',"Note\n(free)"')],
    ['joined to another', CLEAN.replace('\n177', '\n\ufeffts,user,amount\n177')],
    ['in UTF-16', Buffer.from(`\ufeff${rowEnds(CLEAN, '\r\n')}`, 'utf16le'), 'utf-16le'],
    ['in Windows-1252', Buffer.from(CLEAN.replace('€', '\x80'), 'latin1'), 'windows-1252'],
  ])('%s gives the same rows, from any offset', async (_, content, encoding?) => {
    for (const path of [fileOf(content, 'a.csv'), fileOf(gzipSync(content), 'a.csv.gz')]) {
      const replay = csvFile(path, { columns, encoding });
      const items = await readAll(replay);
      expect(valuesOf(items)).toEqual(ROWS);
      for (const [index, { offset }] of items.entries())
        expect(await readAll(replay, offset)).toEqual(items.slice(index + 1));
    }
  });

  it('keeps any text as it is', async () => {
    const path = (text) => fileOf(text, 'a.csv');
    const cell = fc.string({ unit: fc.constantFrom('a', 'Ċ', '😀', ' ', '"', ',', ';', '\t', '\n', '\r\n') });
    const layout = fc.tuple(
      fc.constantFrom(',', ';', '\t'),
      fc.constantFrom('\n', '\r\n', '\r'),
      fc.constantFrom('utf-8', 'utf-16le'),
    );
    await fc.assert(
      fc.asyncProperty(fc.array(fc.tuple(cell, cell)), layout, async (rows, [separator, end, encoding]) => {
        const quoted = (text) =>
          /["\n]/.test(text) || text.includes(separator) ? `"${text.replaceAll('"', '""')}"` : text;
        const lines = [['a', 'n', 'b'], ...rows.map(([a, b]) => [a, '1', b])].map(
          (row) => row.map(quoted).join(separator) + end,
        );
        const replay = csvFile(path(Buffer.from(lines.join(''), encoding)), {
          columns: { a: 'string', b: 'string' },
          encoding,
        });
        expect(valuesOf(await readAll(replay))).toEqual(rows.map(([a, b]) => ({ a, b })));
      }),
    );
  });

  it('is read whole across blocks', async () => {
    const users = Array.from({ length: 9000 }, (_, n) => 'é\r\n'.repeat(n % 30));
    const text = `ts,user,amount\r\n${users.map((user) => `1,"${user}",2\r\n`).join('')}`;
    expect((await read(text)).map(({ user }) => user)).toEqual(users);
  });

  it('may be empty, or have one column', async () => {
    expect([await read(''), await read('\n\n'), await read('ts,user,amount')]).toEqual([[], [], []]);
    expect(await read('N\n1,5\n"2"\n', { columns: { n: 'number' } })).toEqual([{ n: 1.5 }, { n: 2 }]);
  });
});

describe('a value', () => {
  const one = async (type, text, options?, separator = '\t') =>
    (await read(`x${separator}v\n0${separator}${text}\n`, { columns: { v: type }, ...options }))[0].v;
  const utc = { timeZone: 'UTC' };

  it.each([
    ['number', '1.234', {}, 1.234],
    ['number', '0,123', {}, 0.123],
    ['number', '1234,567', {}, 1234.567],
    ['number', '1,234', { decimal: '.' }, 1234],
    ['number', '1,234', { decimal: ',' }, 1.234],
    ['number', '1.234', { decimal: ',' }, 1234],
    ['number', '1,234.5', {}, 1234.5],
    ['number', '−1.234.567', {}, -1234567],
    ['number', '1\u202f234,5', {}, 1234.5],
    ['number', "1'234.5", {}, 1234.5],
    ['number', ' +1.5E+3 ', {}, 1500],
    ['number', '9007199254740993', { bigints: true }, 9007199254740993n],
    ['number', '9007199254740991', { bigints: true }, 9007199254740991],
    ['number?', '', {}, null],
    ['string?', '', {}, null],
    ['string', '5" disk', {}, '5" disk'],
    ['time', '1000', {}, 1000],
    ['time', '2026-03-01 11:00:00 +01:00', {}, TEN],
    ['time', '2026/3/1 10:00 UTC', {}, TEN],
    ['time', '2026-03-01 11:00', { timeZone: 'Europe/Paris' }, TEN],
    ['time', '01.03.2026 10:00:00', { ...utc, dateOrder: 'dmy' }, TEN],
    ['time', '3/1/2026, 12:30 AM', { ...utc, dateOrder: 'mdy' }, Date.parse('2026-03-01T00:30Z')],
    ['time', '13/02/2026 1:00 pm', utc, Date.parse('2026-02-13T13:00Z')],
    ['time', '02/13/2026', utc, Date.parse('2026-02-13')],
  ])('of the type %s is read from %j, with %j', async (type, text, options, value) => {
    expect(await one(type, text, options)).toBe(value);
  });

  it.each([
    ['number', '1,234', {}, /thousands or decimals. Pass decimal/],
    ['number', '1.234', {}, /thousands or decimals. Pass decimal/, ';'],
    ['number', '12.5', { decimal: ',' }, /not a number with decimal: ','/],
    ['number', '12,5', { decimal: '.' }, /not a number/],
    ...['$5', '0x10', '1,2,3', '1,2345.6', '1e999', 'NaN'].map((text) => [
      'number',
      text,
      {},
      /not a number/,
    ]),
    ['number', '', {}, /is empty.*'number\?'/],
    ['time', '01/02/2026', {}, /day or the month first. Pass dateOrder.*timeZone/],
    ['time', '2026-03-01 10:00', {}, /no offset. Pass timeZone/],
    ['time', '13/02/2026', { ...utc, dateOrder: 'mdy' }, /not a time/],
    ...['01/02/26', '2026-02-30', '46082.4166', '20260301', '1.77236E+12', 'soon'].map((text) => [
      'time',
      text,
      utc,
      /not a time/,
    ]),
  ])('of the type %s is not read from %j, with %j', async (type, text, options, message, separator?) => {
    const error = await one(type, text, options, separator).catch((thrown) => thrown);
    expect(error).toMatchObject(failure('INVALID_CSV', message));
    expect(error.message).toContain(`a.csv, line 2 has ${JSON.stringify(text)} in the column "v"`);
  });
});

it.each([
  ['ts,user,amout\n1,a,2\n', /lacks \["amount"\]/],
  ['x\n'.repeat(200) + CLEAN, /within its first 100 lines/],
  ['ts,User,USER,amount\n', /line 1 has the column "user" twice/],
  ['ts,user,amount\n1,"a\nb",2\n1,a,1,234\n', /line 4 has 4 cells, and the header 3/],
  ['ts,user,amount\n1,a\n', /line 2 has 2 cells/],
  ['ts,user,amount\n1,"a,2\n1,b,2\n', /line 2 has a quote that is not closed/],
  [Buffer.from(CLEAN, 'latin1'), /line 2 is not in utf-8.*pass encoding/],
  [Buffer.from(`\ufeff${CLEAN}`, 'utf16le'), /line 1 is not in utf-8.*'utf-16le'/],
])('refuses %j', async (content, message) => {
  await expect(read(content)).rejects.toMatchObject(failure('INVALID_CSV', message));
});

it('does not wait for another header when it follows a file with a misspelt one', async () => {
  await expect(read('ts,user,amout\n', { follow: true })).rejects.toMatchObject(
    failure('INVALID_CSV', /lacks/),
  );
});

it('hands bad rows to onInvalid, and loses none behind a stray quote', async () => {
  const bad = [];
  const text = 'ts,user,amount\n1,"a\nb",x\n2,"cut\n3,b,1\n4,"c",1\n5,"d\ne",1\n6,"cut\n7,f,1\n';
  const rows = await read(text, { onInvalid: (line) => bad.push(line) });
  expect([rows.map(({ ts }) => ts), bad]).toEqual([
    [3, 4, 5, 7],
    ['1,"a\nb",x', '2,"cut', '6,"cut'],
  ]);
});

it.each([
  {},
  { columns: ['time'] },
  { columns: { a: 'date' } },
  { columns: { a: undefined } },
  ...[
    { decimal: ';' },
    { dateOrder: 'ymd' },
    { timeZone: 'Paris' },
    { encoding: 'ansi' },
    { delimiter: ';' },
  ].map((bad) => ({ columns, ...bad })),
])('throws at once for the options %j', (options) => {
  expect(() => csvFile('a.csv', options)).toThrow(expect.objectContaining({ code: 'INVALID_OPTION' }));
});
