// node examples/payments/main.js URL [PORT]. Start it twice, with the URL of one Redis or Ignite.
import { igniteBuckets } from 'tidemark/ignite';
import { redisBuckets } from 'tidemark/redis';
import { paymentCheck } from './check.js';

const [url, port = '0'] = process.argv.slice(2);
if (!url) {
  console.error('Give the URL of a server, such as the one that `npm run server -- redis` prints.');
  process.exit(2);
}

const server = paymentCheck(url.startsWith('ignite') ? igniteBuckets({ url }) : redisBuckets({ url }));
server.listen(Number(port), '127.0.0.1', () =>
  console.log(`http://127.0.0.1:${server.address().port}/payments`),
);
