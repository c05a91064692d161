/** @module tidemark/kafka */
export type { KafkaSasl, KafkaWorkerOptions } from './connectors/kafka/options.js';
export type { KafkaTask } from './connectors/kafka/pipeline.js';
export type { KafkaTaskStatus, KafkaWorkerStatus } from './connectors/kafka/status.js';
export type { ShuffleOptions } from './connectors/kafka/streams/shuffle.js';
export type { SinkOptions } from './connectors/kafka/streams/sink.js';
export type { KafkaRecord, TopicOptions } from './connectors/kafka/streams/topic.js';
export { type KafkaWorker, kafkaWorker } from './connectors/kafka/worker.js';
