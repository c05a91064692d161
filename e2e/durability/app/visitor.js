// The analytics example, for one visitor.
import { startAnalytics } from '../../../examples/analytics/analytics.ts';

const { status$, track } = startAnalytics('ada');
const ready = new Promise((resolve) => status$.subscribe(({ phase }) => phase === 'running' && resolve()));
track({ type: 'view', name: '/' });

globalThis.app = { ready, click: (name) => track({ type: 'click', name }) };
