import { StrictMode } from 'react';
import { useLatest } from './use-latest';
import { tally$, vote } from './votes';

export function App() {
  return (
    <StrictMode>
      <h1>Vote for a fruit</h1>
      <Ballot />
      <Total />
    </StrictMode>
  );
}

function Ballot() {
  const rows = useLatest(tally$);
  return (
    <>
      {['Apple', 'Pear', 'Plum'].map((fruit) => (
        <button key={fruit} disabled={!rows} onClick={() => vote(fruit)}>
          {fruit}
        </button>
      ))}
      <ol>
        {rows?.map(({ key, value }) => (
          <li key={key}>
            {key}: {value}
          </li>
        ))}
      </ol>
    </>
  );
}

/** Any number of components can read one view. They share its run, so a vote still counts once. */
function Total() {
  const total = useLatest(tally$)?.reduce((sum, row) => sum + row.value, 0);
  return <p role="status">{total === undefined ? 'Loading…' : `Votes: ${total}`}</p>;
}
