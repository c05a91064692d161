// Node's own `require` gives every entry point, and the very modules that `import` gives, so a process has one copy.
const assert = require('node:assert/strict');
const { exports: entries } = require('tidemark/package.json');

/** These need their peer as they load. */
const SKIPPED = /playwright|localforage|json/;

for (const entry of Object.keys(entries).filter((each) => !SKIPPED.test(each))) {
  const name = entry.replace('.', 'tidemark');
  const required = require(name);
  void import(name).then((imported) => assert.deepEqual({ ...required }, { ...imported }, name));
}
