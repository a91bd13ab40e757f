-- +goose Up

-- What dispatches under way may still spend of the day's cap. A row counts only
-- while the claim that it was made under lives.
CREATE TABLE reservations (
    run    text COLLATE "C" NOT NULL REFERENCES runs,
    work   bigint NOT NULL,
    fence  bigint NOT NULL,
    cost   bigint NOT NULL,
    tokens bigint NOT NULL,
    PRIMARY KEY (run, work)
);
