import { hydrateRoot } from 'react-dom/client';
import { App } from './app';

const root = hydrateRoot(document.getElementById('root') as HTMLElement, <App />);

// @vitejs/plugin-react would do this for you. The job needs no code for it: after an edit to votes.ts,
// the new one takes over the state of the old.
import.meta.hot?.accept('./app', (edited) => edited && root.render(<edited.App />));
