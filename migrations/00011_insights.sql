-- +goose Up

-- These three tables are derived from the log, away from the commit of a
-- transition. Emptied together, they fill again.

-- How far each run's log has been counted.
CREATE TABLE counted_runs (
    run     text COLLATE "C" PRIMARY KEY REFERENCES runs,
    seq     bigint NOT NULL,
    resumes bigint NOT NULL
) WITH (fillfactor = 70);

CREATE INDEX counted_runs_resumed ON counted_runs (resumes) WHERE resumes > 0;

-- The days are UTC's. The outcome is empty for what is not the end of a stage or a run.
CREATE TABLE day_counts (
    day        date NOT NULL,
    profile    text NOT NULL,
    stage      text NOT NULL,
    outcome    text NOT NULL,
    visits     bigint NOT NULL,
    refusals   bigint NOT NULL,
    dispatches bigint NOT NULL,
    unpriced   bigint NOT NULL,
    -- Millionths of a dollar.
    cost       bigint NOT NULL,
    tokens     bigint NOT NULL,
    work_ms    bigint NOT NULL,
    runs       bigint NOT NULL,
    run_ms     bigint NOT NULL,
    PRIMARY KEY (day, profile, stage, outcome)
);

-- What the entries from first to last are about, so that a search of a long log can pass over most of it.
CREATE TABLE log_blocks (
    run   text COLLATE "C" NOT NULL REFERENCES runs,
    first bigint NOT NULL,
    last  bigint NOT NULL,
    marks bytea[] NOT NULL,
    PRIMARY KEY (run, first)
);
