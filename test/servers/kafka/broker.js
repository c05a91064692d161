import { execFileSync } from 'node:child_process';
import { freePort, startServer } from '../server.js';

/** A broker that compacts eagerly, and has a second listener, with TLS and SASL. */
export async function startBroker() {
  const subject = ['-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1'];
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', '-'];
  const pem = execFileSync('openssl', ['req', '-x509', ...key, ...subject], {
    encoding: 'utf8',
    stdio: 'pipe',
  });
  const [privateKey, ca] = pem.match(/-----BEGIN.*?-----END.*?-----/gs);
  const [port, username, password] = [await freePort(), 'ada', 'correct-horse'];
  const server = await startServer('kafka', {
    listeners: { SASL_SSL: port },
    settings: {
      'log.cleaner.backoff.ms': 200,
      'ssl.keystore.type': 'PEM',
      'ssl.keystore.key': privateKey.replaceAll('\n', ' '),
      'ssl.keystore.certificate.chain': ca.replaceAll('\n', ' '),
      'sasl.enabled.mechanisms': 'PLAIN',
      'listener.name.sasl_ssl.plain.sasl.jaas.config': `org.apache.kafka.common.security.plain.PlainLoginModule required user_${username}="${password}";`,
    },
  });
  return { ...server, secure: { brokers: `127.0.0.1:${port}`, ca, username, password } };
}
