import { startAnalytics } from './analytics';

/** The visitor's id is stored only with their consent, and so is also the record of it. */
const VISITOR = 'visitor';

const element = (id: string) => document.getElementById(id) as HTMLElement;
const say = (text: string) => element('delivery').replaceChildren(text);

let analytics: ReturnType<typeof startAnalytics> | undefined;

function followConsent(): void {
  const visitor = localStorage.getItem(VISITOR);
  element('allow').hidden = visitor !== null;
  element('erase').hidden = visitor === null;
  if (visitor === null) {
    analytics = undefined;
    say('Off');
  } else if (!analytics) {
    analytics = startAnalytics(visitor);
    analytics.status$.subscribe(({ errors }) => say(errors.map(String).join(' ') || 'OK'));
    analytics.track({ type: 'view', name: location.pathname });
  }
}

async function erase(): Promise<void> {
  await analytics?.erase();
  // Only now, so that an erasure that has failed can be tried again.
  localStorage.removeItem(VISITOR);
  followConsent();
}

element('allow').addEventListener('click', () => {
  localStorage.setItem(VISITOR, crypto.randomUUID());
  followConsent();
});
element('erase').addEventListener('click', () => {
  erase().catch((error) => say(`Not erased yet, so try again. ${String(error)}`));
});
for (const button of document.querySelectorAll<HTMLButtonElement>('button[name]'))
  button.addEventListener('click', () => analytics?.track({ type: 'click', name: button.name }));

// Consent may be given or withdrawn in another tab.
addEventListener('storage', followConsent);
followConsent();
