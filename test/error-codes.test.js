import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';

const read = (path) => readFileSync(new URL(`../${path}`, import.meta.url), 'utf8');

it('explains each error code once in docs/errors.md, and no other', () => {
  const [type] = /type ErrorCode =[^;]+/.exec(read('src/common/errors.ts'));
  const declared = type.match(/(?<=')\w+(?=')/g);
  const explained = read('docs/errors.md').match(/(?<=^\| `)[A-Z_]+(?=`)/gm);

  expect(explained.toSorted()).toEqual(declared.toSorted());
});
