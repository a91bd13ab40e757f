-- +goose Up

-- A server is alive until expires_at, which it keeps moving on.
CREATE TABLE nodes (
    name       text PRIMARY KEY,
    role       text NOT NULL CONSTRAINT nodes_role_known CHECK (role = ANY ('{all,web,runner}')),
    version    text NOT NULL,
    providers  text[] NOT NULL,
    parallel   integer NOT NULL,
    key_id     text NOT NULL,
    draining   boolean NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL
);

-- A node's word that it cannot take a run as that stands at entry seq.
CREATE TABLE declines (
    run   text COLLATE "C" NOT NULL,
    node  text NOT NULL REFERENCES nodes ON DELETE CASCADE,
    seq   bigint NOT NULL,
    need  text NOT NULL,
    cause text NOT NULL,
    PRIMARY KEY (node, run)
);

-- The dispatches that count towards their provider's limit.
CREATE TABLE slots (
    run      text COLLATE "C" NOT NULL REFERENCES runs,
    work     bigint NOT NULL,
    fence    bigint NOT NULL,
    provider text NOT NULL,
    taken_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (run, work, fence)
);

ALTER TABLE reservations ADD taken_at timestamptz NOT NULL DEFAULT now();

-- What a claim has taken lapses with its lease. After a restart of the
-- database, when no owner could renew, it lasts for one more lease.
-- +goose StatementBegin
CREATE FUNCTION still_held(taken_at timestamptz, lease_until timestamptz) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT lease_until IS NOT NULL AND (lease_until > now()
        OR taken_at < pg_postmaster_start_time() AND now() < pg_postmaster_start_time() + interval '10 seconds')
$$;
-- +goose StatementEnd
