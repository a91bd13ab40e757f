-- +goose Up

CREATE TABLE evidence (
    digest     text COLLATE "C" PRIMARY KEY,
    size       bigint NOT NULL CONSTRAINT evidence_size_not_negative CHECK (size >= 0),
    created_at timestamptz NOT NULL DEFAULT now()
);

-- start is the offset of the chunk's first byte. Empty evidence has no chunk.
CREATE TABLE evidence_chunks (
    digest  text COLLATE "C" NOT NULL REFERENCES evidence ON DELETE CASCADE,
    start   bigint NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (digest, start)
);

-- run has no foreign key here or below: evidence may arrive before its run.
CREATE TABLE run_evidence (
    run    text COLLATE "C" NOT NULL,
    digest text COLLATE "C" NOT NULL REFERENCES evidence,
    kind   text NOT NULL CONSTRAINT run_evidence_kind_is_short CHECK (length(kind) BETWEEN 1 AND 64),
    PRIMARY KEY (run, digest, kind)
);

CREATE INDEX run_evidence_by_digest ON run_evidence (digest);

CREATE TABLE bundles (
    run    text COLLATE "C" NOT NULL,
    commit text NOT NULL,
    digest text COLLATE "C" NOT NULL REFERENCES evidence,
    number bigint GENERATED ALWAYS AS IDENTITY,
    PRIMARY KEY (run, commit)
);

-- What work under way has printed so far. The finished transcript is evidence,
-- so this table skips the write-ahead log and a crash may empty it.
CREATE UNLOGGED TABLE live_chunks (
    run     text COLLATE "C" NOT NULL,
    work    bigint NOT NULL,
    -- The offset just after the chunk's last byte.
    stop    bigint NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (run, work, stop)
);

-- Rows go in by digest, so that two writers of the same evidence cannot deadlock.
-- PL/pgSQL keeps its plans, which a function in plain SQL makes anew on each call.
-- +goose StatementBegin
CREATE FUNCTION store_evidence(run_ids text[], link_kind text, digests text[], contents bytea[])
RETURNS void LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET jit = off AS $$
BEGIN
    WITH given AS (
        SELECT DISTINCT ON (digest) digest, content
        FROM unnest(digests, contents) AS g (digest, content) ORDER BY digest
    ), fresh AS (
        INSERT INTO evidence (digest, size)
        SELECT digest, length(content) FROM given ORDER BY digest
        ON CONFLICT DO NOTHING RETURNING digest
    )
    INSERT INTO evidence_chunks (digest, start, content)
    SELECT given.digest, start, substring(content FROM start + 1 FOR 262144)
    FROM given JOIN fresh ON fresh.digest = given.digest,
         generate_series(0, length(content) - 1, 262144) AS start;

    INSERT INTO run_evidence (run, digest, kind)
    SELECT run, digest, link_kind FROM unnest(run_ids, digests) AS g (run, digest) ORDER BY digest, run
    ON CONFLICT DO NOTHING;
END $$;
-- +goose StatementEnd
