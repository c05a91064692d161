import { storeContract } from 'tidemark/testing';
import { stores } from './stores.js';

/** Gives each rule's name with 'kept', or with how it was broken. */
globalThis.runContract = async (store) => {
  const outcomes = [];
  for (const { name, run } of storeContract(() => stores[store]()))
    outcomes.push([name, await run().then(() => 'kept', String)]);
  return outcomes;
};
