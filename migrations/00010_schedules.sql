-- +goose Up
CREATE TABLE schedules (
    name       text COLLATE "C" PRIMARY KEY,
    repository text COLLATE "C" NOT NULL CONSTRAINT schedules_have_repository REFERENCES repositories,
    profile    text NOT NULL,
    ref        text NOT NULL,
    provider   text NOT NULL,
    inputs     bytea NOT NULL,
    cron       text NOT NULL,
    zone       text NOT NULL,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    paused_by  text NOT NULL DEFAULT '',
    next_at    timestamptz NOT NULL
);

-- id is that of the run which the firing starts, or would have started.
CREATE TABLE firings (
    schedule text COLLATE "C" NOT NULL REFERENCES schedules ON DELETE CASCADE,
    id       text NOT NULL,
    at       timestamptz NOT NULL,
    fired_by text NOT NULL,
    outcome  text NOT NULL CONSTRAINT firings_have_outcome CHECK (outcome IN ('started', 'skipped', 'missed', 'refused')),
    reason   text NOT NULL,
    PRIMARY KEY (schedule, id)
);

-- A schedule has one open run at most, whichever nodes fire it.
ALTER TABLE runs ADD COLUMN schedule text NOT NULL DEFAULT '';
CREATE UNIQUE INDEX runs_scheduled ON runs (schedule) WHERE schedule <> '' AND closed_at IS NULL;
