import { status$, track } from './analytics';

for (const button of document.querySelectorAll('button')) {
  // Events are stored, so they are plain data: a name, and not the DOM event.
  button.addEventListener('click', () => track(button.name));
}

status$.subscribe(({ errors }) => {
  document.getElementById('delivery')?.replaceChildren(errors.map(String).join(' ') || 'OK');
});
