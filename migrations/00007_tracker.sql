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

-- Recurring work that one server does for all of them.
CREATE TABLE chores (
    name       text COLLATE "C" PRIMARY KEY,
    taken_at   timestamptz NOT NULL DEFAULT now(),
    not_before timestamptz NOT NULL DEFAULT now()
);

-- A finding is open until it is settled, and is never opened again.
CREATE TABLE watchdog_findings (
    id           text COLLATE "C" PRIMARY KEY,
    finding      bytea NOT NULL,
    found_at     timestamptz NOT NULL DEFAULT now(),
    settled_at   timestamptz,
    dismissed_by text NOT NULL DEFAULT ''
);

CREATE INDEX watchdog_findings_open ON watchdog_findings (found_at) WHERE settled_at IS NULL;

CREATE TABLE watchdog_scans (
    only_row   boolean PRIMARY KEY DEFAULT true CONSTRAINT watchdog_scans_keep_the_last CHECK (only_row),
    scanned_at timestamptz NOT NULL
);
