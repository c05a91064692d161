// Apart from the connection, whose declarations need Node's types.
export interface RedisOptions {
  /** As `redis://user:password@host:6379/0`, or with `rediss:` for TLS. For a cluster, that of any one node. */
  url: string;
}
