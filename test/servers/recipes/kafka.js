import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram, freePort } from '../server.js';

const dependency = (group, name, version) =>
  `<dependency><groupId>${group}</groupId><artifactId>${name}</artifactId><version>${version}</version></dependency>`;

const POM = `<project>
  <modelVersion>4.0.0</modelVersion><groupId>tidemark</groupId><artifactId>kafka</artifactId><version>1</version>
  <dependencies>
    ${dependency('org.apache.kafka', 'kafka_2.13', '4.2.0')}${dependency('org.slf4j', 'slf4j-simple', '1.7.36')}
  </dependencies>
</project>`;

/**
 * One node that is both broker and controller. `listeners` adds some, as `{ SASL_SSL: port }`, and `settings` are
 * further broker properties.
 */
export async function prepare({ folder, port, run, listeners = {}, settings = {} }) {
  const install = 'apt-get install default-jre-headless maven';
  writeFileSync(join(folder, 'pom.xml'), POM);
  await run(findProgram(['mvn'], install), [
    '-q',
    '-B',
    'dependency:build-classpath',
    '-Dmdep.outputFile=classpath',
  ]);

  const controller = `127.0.0.1:${await freePort()}`;
  const served = Object.entries({ PLAINTEXT: port, ...listeners }).map(
    ([protocol, at]) => `${protocol}://127.0.0.1:${at}`,
  );
  const properties = {
    'process.roles': 'broker,controller',
    'node.id': 1,
    'controller.quorum.voters': `1@${controller}`,
    'controller.listener.names': 'CONTROLLER',
    listeners: [...served, `CONTROLLER://${controller}`],
    'advertised.listeners': served,
    'listener.security.protocol.map': Object.keys(listeners)
      .map((protocol) => `${protocol}:${protocol}`)
      .concat('PLAINTEXT:PLAINTEXT', 'CONTROLLER:PLAINTEXT'),
    'log.dirs': 'data',
    'offsets.topic.replication.factor': 1,
    'offsets.topic.num.partitions': 2,
    'transaction.state.log.replication.factor': 1,
    'transaction.state.log.min.isr': 1,
    'transaction.state.log.num.partitions': 2,
    'group.initial.rebalance.delay.ms': 0,
    'group.min.session.timeout.ms': 1000,
    'log.cleaner.dedupe.buffer.size': 16 << 20,
    ...settings,
  };
  const lines = Object.entries(properties).map(([name, value]) => `${name}=${String(value)}\n`);
  writeFileSync(join(folder, 'server.properties'), lines.join(''));

  const java = findProgram(['java'], install);
  const flags = ['-Xmx768m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-Djava.net.preferIPv4Stack=true']
    .concat('-Dorg.slf4j.simpleLogger.defaultLogLevel=warn')
    .concat('-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info')
    .concat('-cp', readFileSync(join(folder, 'classpath'), 'utf8'));
  const format = ['format', '--cluster-id', 'dGlkZW1hcmstY2x1c3Rlcg', '--config', 'server.properties'];
  await run(java, [...flags, 'kafka.tools.StorageTool', ...format]);
  return {
    url: `kafka://127.0.0.1:${port}`,
    command: [java, ...flags, 'kafka.Kafka', 'server.properties'],
    ready: /Kafka Server started/,
  };
}
