-- +goose Up

-- A wake-up is a River job. It is inserted here and not through River's client
-- so that it can share one statement with its cause and send no NOTIFY. River
-- leaves an available job alone until its scheduled_at.
-- +goose StatementBegin
CREATE FUNCTION enqueue_wake_up(run_id text, due timestamptz) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO river_job (kind, queue, state, max_attempts, args, scheduled_at)
    VALUES ('wake_up', 'wake_ups', 'available', 3, jsonb_build_object('run', run_id), greatest(due, now()));
END $$;
-- +goose StatementEnd

-- write_transitions applies a batch and returns 'written', 'behind' or 'fenced'
-- for each member. The first group of arrays has one element for each member;
-- entries, blobs and spends name their member by its position, from 1. A NULL
-- node writes without a claim. Summaries and bodies lie end to end in packed,
-- and each is given as its start, from 1, and its length.
--
-- The settings keep one plan, by index, whatever the size of the batch and
-- however small the tables were when the connection first planned it.
-- +goose StatementBegin
CREATE FUNCTION write_transitions(
    ids text[], nodes text[], fences bigint[], afters bigint[], lasts bigint[], heads text[],
    statuses text[], waits text[], terminals text[], summary_starts int[], summary_lengths int[], states bytea[],
    dues timestamptz[], wakes boolean[],
    entry_members bigint[], entry_seqs bigint[], entry_hashes text[], entry_starts int[], entry_lengths int[],
    blob_members bigint[], blob_digests text[], blob_contents bytea[],
    spends jsonb, packed bytea
) RETURNS text[] LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off AS $$
DECLARE
    written bigint[];
BEGIN
    IF cardinality(ids) > 1 THEN
        PERFORM FROM runs WHERE id = ANY (ids) ORDER BY id FOR NO KEY UPDATE;
    END IF;

    WITH moved AS (
        UPDATE runs r SET
            seq = t.last, head = coalesce(t.head, r.head), summary = substr(packed, t.start, t.length), updated_at = now(),
            status = t.status, waiting_on = t.waiting_on, terminal = t.terminal,
            closed_at   = CASE WHEN t.status = 'closed' THEN now() END,
            due_at      = CASE WHEN t.status <> 'closed' THEN t.due END,
            owner       = CASE WHEN t.status <> 'closed' THEN r.owner END,
            lease_until = CASE WHEN t.status <> 'closed' THEN r.lease_until END
        FROM unnest(ids, nodes, fences, afters, lasts, heads, statuses, waits, terminals, summary_starts, summary_lengths, dues)
            WITH ORDINALITY AS t (id, node, fence, after, last, head, status, waiting_on, terminal, start, length, due, member)
        WHERE r.id = t.id AND r.seq = t.after
            AND (t.node IS NULL OR (r.owner = t.node AND r.fence = t.fence))
        RETURNING t.member
    )
    SELECT coalesce(array_agg(member), '{}') INTO written FROM moved;

    INSERT INTO log (run, seq, hash, body)
    SELECT ids[e.member], e.seq, e.hash, substr(packed, e.start, e.length)
    FROM unnest(entry_members, entry_seqs, entry_hashes, entry_starts, entry_lengths) AS e (member, seq, hash, start, length)
    WHERE cardinality(written) = cardinality(ids) OR e.member = ANY (written);

    IF states IS NOT NULL THEN
        INSERT INTO checkpoints (run, seq, state)
        SELECT c.id, c.last, c.state
        FROM unnest(ids, lasts, states) WITH ORDINALITY AS c (id, last, state, member)
        WHERE c.state IS NOT NULL AND c.member = ANY (written)
        ON CONFLICT (run) DO UPDATE SET seq = excluded.seq, state = excluded.state;
    END IF;

    IF blob_members IS NOT NULL THEN
        PERFORM store_evidence(array_agg(ids[b.member]), 'log', array_agg(b.digest), array_agg(b.content))
        FROM unnest(blob_members, blob_digests, blob_contents) AS b (member, digest, content)
        WHERE b.member = ANY (written);
    END IF;

    IF spends IS NOT NULL THEN
        INSERT INTO spend
        SELECT (jsonb_populate_record(NULL::spend, s)).* FROM jsonb_array_elements(spends) AS s
        WHERE (s ->> 'member')::bigint = ANY (written);
    END IF;

    IF true = ANY (wakes) THEN
        PERFORM enqueue_wake_up(ids[m], dues[m]) FROM unnest(written) AS m WHERE wakes[m];
    END IF;

    IF cardinality(written) = cardinality(ids) THEN
        RETURN array_fill('written'::text, ARRAY[cardinality(ids)]);
    END IF;
    RETURN ARRAY(
        SELECT CASE
            WHEN t.member = ANY (written) THEN 'written'
            WHEN t.node IS NULL OR (r.owner = t.node AND r.fence = t.fence) THEN 'behind'
            ELSE 'fenced' END
        FROM unnest(ids, nodes, fences) WITH ORDINALITY AS t (id, node, fence, member)
        LEFT JOIN runs r ON r.id = t.id ORDER BY t.member);
END $$;
-- +goose StatementEnd

-- write_step is a cheaper write_transitions for one owner whose run goes on running,
-- with nothing but entries to store. When it returns false it has written
-- nothing, and write_transitions can say why.
-- +goose StatementBegin
CREATE FUNCTION write_step(
    run_id text, node text, token bigint, after bigint, due timestamptz,
    hashes text[], bodies bytea[], new_summary bytea
) RETURNS boolean LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN
    UPDATE runs SET
        seq = after + cardinality(hashes), head = hashes[cardinality(hashes)], summary = new_summary, updated_at = now(),
        status = 'running', waiting_on = '', due_at = due
    -- IS TRUE keeps the planner from scanning the index of claimed runs.
    WHERE id = run_id AND seq = after AND (owner = node AND fence = token) IS TRUE;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    INSERT INTO log (run, seq, hash, body)
    SELECT run_id, after + e.n, e.hash, e.body FROM unnest(hashes, bodies) WITH ORDINALITY AS e (hash, body, n);
    RETURN true;
END $$;
-- +goose StatementEnd
