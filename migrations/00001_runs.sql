-- +goose Up

-- An ordinary transition changes seq, head, summary and updated_at, and a
-- renewal changes lease_until. None of them is indexed and pages are left
-- partly empty, so both are heap-only updates.
CREATE TABLE runs (
    id            text COLLATE "C" PRIMARY KEY,
    number        bigint GENERATED ALWAYS AS IDENTITY,
    profile       text NOT NULL,
    repository    text NOT NULL,
    exclusive_key text NOT NULL,
    created_at    timestamptz NOT NULL DEFAULT now(),
    updated_at    timestamptz NOT NULL DEFAULT now(),
    closed_at     timestamptz,
    status        text NOT NULL DEFAULT 'running',
    waiting_on    text NOT NULL DEFAULT '',
    terminal      text NOT NULL DEFAULT '',
    seq           bigint NOT NULL DEFAULT 0,
    head          text NOT NULL DEFAULT '',
    summary       bytea,
    due_at        timestamptz,
    owner         text,
    fence         bigint NOT NULL DEFAULT 0,
    lease_until   timestamptz,
    CONSTRAINT runs_status_known CHECK (status = ANY ('{running,waiting,closed}')),
    CONSTRAINT runs_closed_has_time CHECK ((status = 'closed') = (closed_at IS NOT NULL)),
    CONSTRAINT runs_closed_is_at_rest CHECK (closed_at IS NULL OR (owner IS NULL AND due_at IS NULL)),
    CONSTRAINT runs_claim_has_lease CHECK ((owner IS NULL) = (lease_until IS NULL))
) WITH (fillfactor = 70);

CREATE UNIQUE INDEX runs_exclusive ON runs (repository, exclusive_key)
    WHERE exclusive_key <> '' AND closed_at IS NULL;
CREATE INDEX runs_newest ON runs (number);
CREATE INDEX runs_by_status ON runs (status, number);
CREATE INDEX runs_by_waiting_on ON runs (waiting_on, number);
CREATE INDEX runs_by_profile ON runs (profile, number);
CREATE INDEX runs_claimed ON runs (number) WHERE owner IS NOT NULL;
CREATE INDEX runs_due ON runs (due_at, number) WHERE owner IS NULL AND due_at IS NOT NULL;

CREATE TABLE checkpoints (
    run   text COLLATE "C" PRIMARY KEY REFERENCES runs,
    seq   bigint NOT NULL,
    state bytea NOT NULL
) WITH (fillfactor = 70);

CREATE TABLE log (
    run  text COLLATE "C" NOT NULL,
    seq  bigint NOT NULL,
    hash text NOT NULL,
    body bytea NOT NULL,
    PRIMARY KEY (run, seq)
);

-- +goose StatementBegin
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE integrity_constraint_violation USING MESSAGE = TG_ARGV[0], CONSTRAINT = TG_NAME;
END $$;
-- +goose StatementEnd

CREATE TRIGGER log_is_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON log
    FOR EACH STATEMENT EXECUTE FUNCTION refuse('the log is append-only');
CREATE TRIGGER runs_are_kept BEFORE DELETE OR TRUNCATE ON runs
    FOR EACH STATEMENT EXECUTE FUNCTION refuse('runs are never deleted');
CREATE TRIGGER runs_closed_is_final AFTER UPDATE ON runs
    FOR EACH ROW WHEN (OLD.closed_at IS NOT NULL) EXECUTE FUNCTION refuse('a closed run is final');

-- The log takes only entries that the run's row already counts. A closed run's
-- row cannot change, so its log cannot grow. One check for each statement also
-- stands in for a foreign key, which would cost one for each row.
-- +goose StatementBegin
CREATE FUNCTION check_entries() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    IF EXISTS (
        SELECT FROM added GROUP BY added.run
        HAVING min(added.seq) < 1 OR max(added.seq) > coalesce((SELECT r.seq FROM runs r WHERE r.id = added.run), 0)
    ) THEN
        RAISE integrity_constraint_violation
            USING MESSAGE = 'the entry lies outside its run', CONSTRAINT = TG_NAME;
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER log_follows_run AFTER INSERT ON log REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION check_entries();

CREATE TABLE spend (
    run           text COLLATE "C" NOT NULL REFERENCES runs,
    work          bigint NOT NULL,
    repository    text NOT NULL,
    provider      text NOT NULL,
    role          text NOT NULL,
    at            timestamptz NOT NULL,
    duration_ms   bigint NOT NULL,
    input_tokens  bigint NOT NULL,
    cached_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    -- Millionths of a dollar. NULL is an unknown cost.
    cost          bigint,
    equivalent    boolean NOT NULL
);

CREATE INDEX spend_by_repository ON spend (repository, at);
CREATE INDEX spend_by_work ON spend (run, work);
