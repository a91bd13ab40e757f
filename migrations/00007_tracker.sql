-- +goose Up

-- A row is written before the thing that it describes is sent to GitHub, and outlives its run.
CREATE TABLE tracker_intents (
    key      text COLLATE "C" PRIMARY KEY,
    run      text NOT NULL,
    request  text NOT NULL,
    nonce    text NOT NULL,
    sends    integer NOT NULL CONSTRAINT tracker_intents_count_sends CHECK (sends >= 0),
    -- The issue or pull request, once the write is known to have happened.
    number   integer NOT NULL DEFAULT 0,
    first_at timestamptz NOT NULL DEFAULT now(),
    sent_at  timestamptz NOT NULL DEFAULT now()
);

-- The issues and pull requests that a run's own actions gave it.
CREATE TABLE tracker_bindings (
    run      text COLLATE "C" NOT NULL REFERENCES runs ON DELETE CASCADE,
    kind     text NOT NULL,
    target   text NOT NULL,
    bound_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (run, kind, target)
);
