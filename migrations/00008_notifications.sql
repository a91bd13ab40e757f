-- +goose Up

-- A device that subscribed to Web Push is a channel that belongs to a user.
CREATE TABLE channels (
    name        text COLLATE "C" PRIMARY KEY,
    kind        text NOT NULL,
    host        text NOT NULL,
    -- The address and its secrets, encrypted under the key that key_id names. The key is not in the database.
    sealed      bytea NOT NULL,
    key_id      text NOT NULL,
    fingerprint text NOT NULL CONSTRAINT channels_differ UNIQUE,
    user_name   text COLLATE "C" REFERENCES users ON DELETE CASCADE,
    session_id  text NOT NULL DEFAULT '',
    device      text NOT NULL DEFAULT '',
    elevations  boolean NOT NULL DEFAULT false,
    digest      text NOT NULL DEFAULT '',
    -- Why the service said to stop, or ''.
    stopped     text NOT NULL DEFAULT '',
    -- Nothing is sent before ready_at: a send is under way, or the service wants a pause.
    -- turn counts the sends, and fences out a sender that overstayed.
    ready_at    timestamptz NOT NULL DEFAULT now(),
    turn        bigint NOT NULL DEFAULT 0,
    created_at  timestamptz NOT NULL DEFAULT now(),
    CONSTRAINT channels_push_has_user CHECK ((kind = 'push') = (user_name IS NOT NULL))
);

CREATE TABLE deliveries (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    channel    text COLLATE "C" NOT NULL REFERENCES channels ON DELETE CASCADE,
    message    jsonb NOT NULL,
    once       text,
    status     text NOT NULL DEFAULT 'pending'
               CONSTRAINT deliveries_status_known CHECK (status IN ('pending', 'accepted', 'failed', 'skipped')),
    attempts   integer NOT NULL DEFAULT 0,
    detail     text NOT NULL DEFAULT '',
    due_at     timestamptz NOT NULL,
    job        bigint NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now()
);

CREATE INDEX deliveries_by_channel ON deliveries (channel, id);
CREATE INDEX deliveries_pending ON deliveries (channel, due_at, id) WHERE status = 'pending';

-- The job only wakes a sender, as enqueue_wake_up's wakes an owner.
-- +goose StatementBegin
CREATE FUNCTION enqueue_delivery_job(due timestamptz) RETURNS bigint LANGUAGE sql AS $$
    INSERT INTO river_job (kind, queue, state, max_attempts, args, scheduled_at)
    VALUES ('delivery', 'wake_ups', 'available', 3, '{}', greatest(due, now())) RETURNING id;
$$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION enqueue_delivery(channel_name text, content jsonb, matter text, due timestamptz) RETURNS bigint LANGUAGE sql AS $$
    INSERT INTO deliveries (channel, message, once, due_at, job)
    VALUES (channel_name, content, matter, greatest(due, now()), enqueue_delivery_job(due)) RETURNING id;
$$;
-- +goose StatementEnd

-- enqueue_notices takes what write_transitions returned and hands it on, so
-- that both are one statement. A notice names its member by position, from 1.
-- Only a channel that is being removed is locked against KEY SHARE, so a commit
-- neither waits for a channel nor fails over one.
-- +goose StatementBegin
CREATE FUNCTION enqueue_notices(words text[], notices jsonb) RETURNS text[] LANGUAGE plpgsql SET jit = off AS $$
DECLARE
    n record;
    listener text;
BEGIN
    IF notices IS NULL THEN
        RETURN words;
    END IF;
    FOR n IN
        SELECT * FROM jsonb_to_recordset(notices) AS g (member integer, message jsonb, due timestamptz, opt_in boolean, once text)
        WHERE words[g.member] = 'written'
    LOOP
        FOR listener IN
            SELECT c.name FROM channels c
            WHERE c.stopped = '' AND (c.elevations OR NOT n.opt_in)
                AND 1000 > (
                    SELECT count(*) FROM deliveries d
                    WHERE d.channel = c.name AND d.status = 'pending' AND (d.due_at <= now() OR d.attempts > 0))
                AND (n.once IS NULL OR NOT EXISTS (
                    SELECT FROM deliveries d
                    WHERE d.channel = c.name AND d.once = n.once AND d.status IN ('pending', 'accepted')
                        AND d.updated_at > now() - interval '6 hours'))
            FOR KEY SHARE OF c SKIP LOCKED
        LOOP
            PERFORM enqueue_delivery(listener, n.message, n.once, n.due);
        END LOOP;
    END LOOP;
    RETURN words;
END $$;
-- +goose StatementEnd

-- Who last flipped each kill switch, for an owner that logs a flip before its author does.
CREATE TABLE switch_flips (
    name  text COLLATE "C" PRIMARY KEY,
    actor text NOT NULL
);
