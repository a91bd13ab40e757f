-- +goose Up

CREATE TABLE users (
    name       text COLLATE "C" PRIMARY KEY,
    role       text NOT NULL CONSTRAINT users_role_known CHECK (role IN ('viewer', 'member', 'approver', 'admin')),
    -- An argon2id hash. NULL for a user who signs in only by link.
    password   text,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE UNIQUE INDEX users_name_any_case ON users (lower(name));

-- Tokens, sessions and links are stored as the SHA-256 of their secret.
CREATE TABLE tokens (
    hash       text PRIMARY KEY,
    id         text NOT NULL UNIQUE,
    user_name  text COLLATE "C" NOT NULL REFERENCES users ON DELETE CASCADE,
    created_at timestamptz NOT NULL DEFAULT now(),
    used_at    timestamptz
);

CREATE TABLE sessions (
    hash       text PRIMARY KEY,
    id         text NOT NULL UNIQUE,
    user_name  text COLLATE "C" NOT NULL REFERENCES users ON DELETE CASCADE,
    device     text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    seen_at    timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL
);

CREATE INDEX sessions_by_user ON sessions (user_name);

CREATE TABLE links (
    hash       text PRIMARY KEY,
    purpose    text NOT NULL CONSTRAINT links_purpose_known CHECK (purpose IN ('setup', 'sign_in')),
    user_name  text COLLATE "C" REFERENCES users ON DELETE CASCADE,
    expires_at timestamptz NOT NULL,
    CONSTRAINT links_sign_in_names_user CHECK ((purpose = 'sign_in') = (user_name IS NOT NULL))
);

CREATE TABLE secrets (
    name  text PRIMARY KEY,
    value bytea NOT NULL CONSTRAINT secrets_are_32_bytes CHECK (length(value) = 32)
);
