import { fileURLToPath } from 'node:url';
import { crash, expect, pageJob, reopen } from 'tidemark/playwright';
import { test as base } from '../fixtures.js';
import { serveOrders } from './feed.js';

const root = fileURLToPath(new URL('.', import.meta.url));
const NOON = Date.UTC(2024, 0, 1, 12);

/** Two seconds apart, and every third is out of order. */
const orderAt = (n) => ({
  product: ['Coffee', 'Tea', 'Cocoa', '<b>Juice</b>'][(n * n + (n >> 2)) % 4],
  price: 1 + ((n * 7) % 11),
  placedAt: NOON + n * 2000 - (n % 3 === 2 ? 4000 : 0),
});

function summarize(orders, labelOf) {
  return [...new Set(orders.map(labelOf))]
    .sort((a, b) => a.localeCompare(b))
    .map((label) => {
      const prices = orders.filter((order) => labelOf(order) === label).map(({ price }) => price);
      return `${label}: ${prices.length} for $${prices.reduce((a, b) => a + b)}`;
    });
}

const test = base.extend({
  timezoneId: 'UTC',
  /** The example's page and feed, with orders that the test places. */
  shop: async ({ page, serve }, use) => {
    const { url, httpServer } = await serve({ root, configFile: false });
    const feed = serveOrders(httpServer);
    const orders = [];
    const offsetsAsked = [];
    httpServer.on('upgrade', (request) => offsetsAsked.push(...(request.url.match(/(?<=after=)\d+/) ?? [])));
    await page.goto(url);
    await use({
      clients: feed.clients,
      offsetsAsked,
      place(amount) {
        for (let n = 0; n < amount; n++) {
          orders.push(orderAt(orders.length));
          feed.publish(orders.at(-1));
        }
      },
      async expectShownIn(tab) {
        const minuteOf = ({ placedAt }) => new Date(placedAt).toISOString().slice(11, 16);
        await expect(tab.locator('#products li')).toHaveText(summarize(orders, ({ product }) => product));
        await expect(tab.locator('#minutes li')).toHaveText(summarize(orders, minuteOf).reverse());
      },
    });
  },
});

const offsetIn = async (page) => String((await pageJob(page, 'orders').status()).sources.orders.offset);

for (const [how, drop] of Object.entries({ breaks: 'terminate', 'is closed': 'close' })) {
  test(`resumes from its offset each time that the connection ${how}`, async ({ page, shop }) => {
    const offsets = ['0'];
    shop.place(40);
    await shop.expectShownIn(page);

    for (let round = 0; round < 2; round++) {
      offsets.push(await offsetIn(page));
      for (const socket of shop.clients) socket[drop]();
      shop.place(35);
      await shop.expectShownIn(page);
    }
    expect(shop.offsetsAsked).toEqual(offsets);
    await expect(page.locator('#connection')).toHaveText('open');
  });
}

test('shows its numbers after a reload with no feed, and then catches up', async ({ page, shop }) => {
  shop.place(50);
  await shop.expectShownIn(page);
  await pageJob(page, 'orders').checkpoint();
  const offset = await offsetIn(page);

  let isDown = true;
  await page.routeWebSocket(/\/orders/, (socket) => (isDown ? socket.close() : socket.connectToServer()));
  await page.reload();
  await expect(page.locator('#connection')).toHaveText('reconnecting');
  await shop.expectShownIn(page);

  shop.place(50);
  isDown = false;
  await shop.expectShownIn(page);
  expect(shop.offsetsAsked).toEqual(['0', offset]);
});

test('counts each order once through a reload and a crash between checkpoints', async ({ page, shop }) => {
  shop.place(30);
  await shop.expectShownIn(page);
  await pageJob(page, 'orders').checkpoint();
  shop.place(30);
  await page.reload();
  await shop.expectShownIn(page);
  shop.place(30);
  await crash(page);
  shop.place(30);
  await shop.expectShownIn(await reopen(page));
});

test('starts with a simulated feed of its own', async ({ page, serve }) => {
  await page.goto((await serve({ root })).url);
  await expect(page.locator('#products li').first()).toHaveText(/^\w+: \d+ for \$\d+$/);
});
