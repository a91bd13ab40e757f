-- +goose Up

-- A kill switch is off while it has a row.
CREATE TABLE switches_off (
    name     text COLLATE "C" PRIMARY KEY,
    actor    text NOT NULL,
    since    timestamptz NOT NULL DEFAULT now()
);

-- A key may be longer than an index allows, so its digest identifies it.
CREATE TABLE memories (
    repository text NOT NULL,
    key_digest text NOT NULL,
    key        bytea NOT NULL,
    value      bytea NOT NULL,
    run        text NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (repository, key_digest)
);

CREATE TABLE repositories (
    name       text COLLATE "C" PRIMARY KEY,
    location   text NOT NULL CONSTRAINT repositories_have_location CHECK (location <> ''),
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE servers (
    node       text PRIMARY KEY,
    url        text NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL
);

CREATE TABLE provider_holds (
    provider   text PRIMARY KEY,
    kind       text NOT NULL,
    held_until timestamptz NOT NULL,
    failures   integer NOT NULL CONSTRAINT provider_holds_count_failures CHECK (failures > 0)
);

CREATE TABLE cached_results (
    key        text COLLATE "C" PRIMARY KEY,
    value      bytea NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE conversations (
    repository text NOT NULL,
    role       text NOT NULL,
    provider   text NOT NULL,
    value      bytea NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (repository, role, provider)
);
