import { mountInspector } from 'tidemark/inspector';
import { openShop } from './shop.js';

const query = new URLSearchParams(location.search);
const shop = query.has('url') ? undefined : openShop({ tabs: query.get('tabs') ?? undefined });
const parent = query.has('floating') ? undefined : document.querySelector('main');
globalThis.app = { ...shop, inspector: mountInspector(shop?.job ?? query.get('url'), parent) };
