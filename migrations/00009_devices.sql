-- +goose Up

-- What a passkey knows its user by. A later user of the same name gets another.
ALTER TABLE users ADD COLUMN handle uuid NOT NULL DEFAULT gen_random_uuid();

-- When the session's user last showed a password, a passkey or a one-time link.
ALTER TABLE sessions ADD COLUMN confirmed_at timestamptz NOT NULL DEFAULT now();
UPDATE sessions SET confirmed_at = created_at;

CREATE TABLE passkeys (
    -- The SHA-256 of the credential's own id, which may be a kilobyte long.
    id         text PRIMARY KEY,
    user_name  text COLLATE "C" NOT NULL REFERENCES users ON DELETE CASCADE,
    host       text NOT NULL,
    device     text NOT NULL,
    -- The public key, flags and counter, as JSON.
    credential bytea NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    used_at    timestamptz
);

CREATE INDEX passkeys_by_user ON passkeys (user_name);

-- A challenge is stored under the SHA-256 of itself and of what it may be used for.
CREATE TABLE passkey_challenges (
    hash       text PRIMARY KEY,
    ceremony   bytea NOT NULL,
    expires_at timestamptz NOT NULL
);

-- Whether irreversible choices need a fresh passkey or password. With no row they do not.
CREATE TABLE confirmation (
    single   boolean PRIMARY KEY DEFAULT true CONSTRAINT confirmation_has_one_row CHECK (single),
    required boolean NOT NULL,
    actor    text NOT NULL,
    since    timestamptz NOT NULL DEFAULT now()
);
