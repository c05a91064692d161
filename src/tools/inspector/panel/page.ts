// The script of the page that `serveInspector` serves.
import { remoteFeed } from './feed.js';
import { mountPanel } from './panel.js';

mountPanel(remoteFeed(location.href), document.querySelector('main') ?? undefined);
