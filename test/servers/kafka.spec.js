// One broker serves all the suites in kafka/. With KAFKA set to the URL of one that runs, they use that.
import { afterAll, beforeAll, describe, it } from 'vitest';
import { startBroker } from './kafka/broker.js';

const [major, minor] = process.versions.node.split('.').map(Number);

if (major < 22 || (major === 22 && minor < 22)) it.skip('Kafka, whose driver needs Node 22.22', () => {});
else {
  const { connect } = await import('./kafka/client.js');
  const { kafka } = await import('./kafka/support.js');

  beforeAll(async () => {
    const broker = process.env.KAFKA ? { url: process.env.KAFKA } : await startBroker();
    Object.assign(kafka, broker, connect(broker.url));
  });
  afterAll(async () => {
    await kafka.close?.();
    await kafka.stop?.();
  });

  for (const suite of ['topics', 'time', 'tables', 'state', 'shuffles', 'deletions', 'workers']) {
    describe(`${suite}`, async () => {
      await import(`./kafka/${suite}.js`);
    });
  }
}
