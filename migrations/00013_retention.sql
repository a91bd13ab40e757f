-- +goose Up

-- How long things are kept after their run has closed. NULL is forever. With no row the defaults apply.
CREATE TABLE retention (
    single      boolean PRIMARY KEY DEFAULT true CONSTRAINT retention_has_one_row CHECK (single),
    transcripts interval CONSTRAINT retention_keeps_transcripts_a_while CHECK (transcripts > '0'),
    checkouts   interval CONSTRAINT retention_keeps_checkouts_a_while CHECK (checkouts > '0')
);

-- A row takes the place of a run's link to a transcript that has been deleted.
CREATE TABLE pruned_evidence (
    run       text COLLATE "C" NOT NULL REFERENCES runs,
    digest    text COLLATE "C" NOT NULL,
    size      bigint NOT NULL,
    pruned_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (run, digest)
);

CREATE INDEX pruned_evidence_by_digest ON pruned_evidence (digest);

-- What a run did between taken_at and restored_at, this database does not know.
CREATE TABLE restores (
    taken_at    timestamptz NOT NULL,
    restored_at timestamptz NOT NULL DEFAULT now()
);
