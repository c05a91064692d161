// The topics that a worker needs: those that must be there, and those that it makes.
import { setTimeout as sleep } from 'node:timers/promises';
import { show, TidemarkError } from '../../../common/errors.js';
import type { Settings } from '../options.js';
import type { Cluster, TopicInfo } from './cluster.js';
import { answerOf } from './failures.js';

/** How long the state's topic keeps a tombstone. A local copy that is older may have missed some. */
export const TOMBSTONE_MILLIS = 7 * 86_400_000;

const CONFIGS = {
  state: { 'cleanup.policy': 'compact', 'delete.retention.ms': TOMBSTONE_MILLIS },
  // Records go once they are read, and never by age.
  shuffle: { 'cleanup.policy': 'delete', 'retention.ms': -1, 'retention.bytes': -1 },
};

/** Only closed segments are compacted or deleted. */
const COMMON = { 'segment.bytes': 64 << 20, 'max.message.bytes': 1 << 20 };

/** How often a topic is looked for before it counts as missing. A new one takes a moment to reach every broker. */
const LOOKS = 10;

export const stateTopic = ({ name }: Settings): string => `${name}-state`;
export const shuffleTopic = ({ name }: Settings, shuffle: string): string => `${name}-shuffle-${shuffle}`;

/** For a topic of the user's. One that is written to is made if the broker does that for any producer. */
export async function requireTopic(
  cluster: Cluster,
  topic: string,
  use: 'read' | 'write',
  signal: AbortSignal,
): Promise<TopicInfo> {
  for (let looks = 0; looks < LOOKS; looks++) {
    const info = await cluster.persist(`find topic ${show(topic)}`, signal, () =>
      cluster.describe(topic, use === 'write'),
    );
    if (info) return info;
    await sleep(use === 'write' ? 500 : 200, undefined, { signal });
  }
  const cure = `Correct its name, or create it: kafka-topics.sh --create --topic ${topic} --partitions N`;
  throw new TidemarkError(
    'SOURCE_REFUSED',
    `${cluster.settings.where}: there is no topic ${show(topic)} to ${use}. ${cure}`,
  );
}

/** Makes one of the worker's own topics, unless it is there. */
export async function ensureTopic(
  cluster: Cluster,
  topic: string,
  kind: keyof typeof CONFIGS,
  tasks: number,
  signal: AbortSignal,
): Promise<TopicInfo> {
  const { driver, settings } = cluster;
  const wanted = {
    name: topic,
    numPartitions: tasks,
    replicationFactor: settings.replicationFactor ?? -1,
    assignments: [],
    configs: Object.entries({ ...CONFIGS[kind], ...COMMON }).map(([name, value]) => ({
      name,
      value: `${value}`,
    })),
  };
  const info = await cluster.persist(`make topic ${show(topic)}`, signal, async () => {
    const found = await cluster.describe(topic);
    if (found) return found;
    await driver.createTopicsV7.api
      .async(await cluster.anyBroker(), [wanted], 20_000, false)
      .catch((error: unknown) => {
        if (answerOf(error) !== 'TOPIC_ALREADY_EXISTS') throw error;
      });
    throw new driver.ProtocolError('LEADER_NOT_AVAILABLE');
  });
  if (info.leaders.length === tasks) return info;
  throw repartitioned(
    settings,
    `the widest of its topics has ${tasks} partitions, but its topic ${show(topic)} was made for ${info.leaders.length}`,
  );
}

/** For a state's topic that someone else has made. A broker that does not show its settings is taken on trust. */
export async function checkCompaction(cluster: Cluster, topic: string): Promise<void> {
  const resource = {
    resourceType: cluster.driver.ConfigResourceTypes.TOPIC,
    resourceName: topic,
    configurationKeys: ['cleanup.policy'],
  };
  const response = await cluster
    .anyBroker()
    .then((connection) => cluster.driver.describeConfigsV4.api.async(connection, [resource], false, false))
    .catch(() => undefined);
  const policy = response?.results[0]?.configs[0]?.value ?? 'compact';
  if (policy === 'compact') return;
  const problem = `its state belongs in topic ${show(topic)}, whose cleanup.policy ${show(policy)} would delete it in time.`;
  const cure = 'Set that to "compact", or if the topic has another use, give the worker another name.';
  throw new TidemarkError('SOURCE_REFUSED', `${cluster.settings.where}: ${problem} ${cure}`);
}

export function repartitioned({ where }: Settings, problem: string): TidemarkError {
  const cure = 'Give the worker a new name, under which it reads its topics again from their start.';
  return new TidemarkError(
    'STATE_MISMATCH',
    `${where}: ${problem}, so keys no longer go where their state is. ${cure}`,
  );
}

/** Deletes the records before an offset. */
export async function purge(
  cluster: Cluster,
  topic: string,
  partition: number,
  offset: number,
): Promise<void> {
  const connection = await cluster.connect(await cluster.leaderOf(topic, partition));
  const partitions = [{ partitionIndex: partition, offset: BigInt(offset) }];
  await cluster.driver.deleteRecordsV2.api.async(connection, [{ name: topic, partitions }], 0);
}
