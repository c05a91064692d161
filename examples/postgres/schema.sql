CREATE TABLE IF NOT EXISTS players (id int PRIMARY KEY, name text NOT NULL);

CREATE TABLE IF NOT EXISTS scores (
  id serial PRIMARY KEY,
  player int NOT NULL REFERENCES players ON DELETE CASCADE,
  points int NOT NULL
);

INSERT INTO players SELECT n, 'Player ' || n FROM generate_series(1, 25) n ON CONFLICT DO NOTHING;
