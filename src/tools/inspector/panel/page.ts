// The script of the page that `serveInspector` serves.
import { remoteFeed } from './feed.js';
import { mountPanel } from './panel.js';

const main = document.querySelector('main') as Element;
main.replaceChildren();
mountPanel(remoteFeed(location.href), main);
