import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram, freePort } from '../server.js';

const VERSION = '2.18.0';

const dependency = (name) =>
  `<dependency><groupId>org.apache.ignite</groupId><artifactId>${name}</artifactId><version>${VERSION}</version></dependency>`;

const POM = `<project>
  <modelVersion>4.0.0</modelVersion><groupId>tidemark</groupId><artifactId>ignite</artifactId><version>1</version>
  <dependencies>${['ignite-core', 'ignite-calcite'].map(dependency).join('')}</dependencies>
</project>`;

/**
 * One node that looks for no others, with its data in memory, or with `persistence` on disk.
 * A value under `drop connections` in its cache `control` makes it do that, for which its SQL has no command.
 */
const NODE = `
import java.util.List;
import org.apache.ignite.*;
import org.apache.ignite.cache.affinity.rendezvous.RendezvousAffinityFunction;
import org.apache.ignite.calcite.CalciteQueryEngineConfiguration;
import org.apache.ignite.cluster.ClusterState;
import org.apache.ignite.configuration.*;
import org.apache.ignite.internal.IgniteEx;
import org.apache.ignite.spi.communication.tcp.TcpCommunicationSpi;
import org.apache.ignite.spi.discovery.tcp.TcpDiscoverySpi;
import org.apache.ignite.spi.discovery.tcp.ipfinder.vm.TcpDiscoveryVmIpFinder;

public class Node {
  public static void main(String[] args) throws Exception {
    String host = "127.0.0.1";
    int clients = Integer.parseInt(args[0]), discovery = Integer.parseInt(args[1]), peers = Integer.parseInt(args[2]);
    TcpCommunicationSpi communication = new TcpCommunicationSpi();
    communication.setLocalPort(peers);
    Ignite node = Ignition.start(new IgniteConfiguration()
      .setLocalHost(host).setConsistentId("node").setWorkDirectory(System.getProperty("user.dir"))
      .setMetricsLogFrequency(0).setConnectorConfiguration(null).setCommunicationSpi(communication)
      .setDiscoverySpi(new TcpDiscoverySpi().setLocalPort(discovery).setLocalPortRange(0)
        .setIpFinder(new TcpDiscoveryVmIpFinder().setAddresses(List.of(host + ":" + discovery))))
      .setClientConnectorConfiguration(new ClientConnectorConfiguration().setHost(host).setPort(clients).setPortRange(0))
      .setSqlConfiguration(new SqlConfiguration().setQueryEnginesConfiguration(new CalciteQueryEngineConfiguration()))
      .setDataStorageConfiguration(new DataStorageConfiguration().setWalSegmentSize(4 << 20)
        .setDefaultDataRegionConfiguration(new DataRegionConfiguration()
          .setMaxSize(1L << 30).setPersistenceEnabled(Boolean.parseBoolean(args[3])))));
    node.cluster().state(ClusterState.ACTIVE);
    IgniteCache<String, String> control = node.getOrCreateCache(
      new CacheConfiguration<String, String>("control").setAffinity(new RendezvousAffinityFunction(false, 1)));
    System.out.println("Serving thin clients");
    for (;; Thread.sleep(50))
      if (control.remove("drop connections")) ((IgniteEx) node).context().clientListener().mxBean().dropAllConnections();
  }
}`;

const OPENED = [
  'jdk.internal.access',
  'jdk.internal.misc',
  'sun.nio.ch',
  'sun.util.calendar',
  'java.io',
  'java.nio',
]
  .concat('java.net', 'java.lang', 'java.lang.invoke', 'java.math', 'java.time', 'java.text', 'java.util')
  .concat('java.util.concurrent', 'java.util.concurrent.locks', 'java.util.concurrent.atomic')
  .map((name) => `java.base/${name}`)
  .concat('java.sql/java.sql', 'java.management/com.sun.jmx.mbeanserver', 'java.management/sun.management')
  .concat('jdk.management/com.sun.management.internal');

export async function prepare({ folder, port, run, persistence = false }) {
  const install = 'apt-get install default-jdk-headless maven';
  writeFileSync(join(folder, 'pom.xml'), POM);
  writeFileSync(join(folder, 'Node.java'), NODE);
  await run(findProgram(['mvn'], install), [
    '-q',
    '-B',
    'dependency:build-classpath',
    '-Dmdep.outputFile=classpath',
  ]);
  const flags = ['-Xmx1g', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-Djava.net.preferIPv4Stack=true']
    // Ignite would ask its makers for a newer version, and register each of its parts with JMX.
    .concat('-DIGNITE_UPDATE_NOTIFIER=false', '-DIGNITE_MBEANS_DISABLED=true')
    .concat(OPENED.map((name) => `--add-opens=${name}=ALL-UNNAMED`))
    .concat('-cp', readFileSync(join(folder, 'classpath'), 'utf8'));
  const values = [port, await freePort(), await freePort(), persistence].map(String);
  return {
    url: `ignite://127.0.0.1:${port}`,
    command: [findProgram(['java'], install), ...flags, 'Node.java', ...values],
    ready: /Serving thin clients/,
  };
}
