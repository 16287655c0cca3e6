-- The private tables. Scores are keyed by a rising integer, so that a query about one run skips
-- the other runs' row groups. The large tables have no index: one would load with every write.

create table _pamir_migrations (version integer primary key, applied_at timestamp not null);

-- The hash of the installed macros and views.
create table _definitions (digest varchar not null);

-- Each batch that has landed, so that one found waiting on disk lands only once.
create table _batches (batch_id varchar not null, run_id varchar not null);

create table _runs (
    run_id varchar not null,
    model varchar not null,
    protocol varchar not null,
    status varchar not null,
    started_at timestamp not null,
    ended_at timestamp,
    mode varchar,
    lag bigint,
    calendar_lag varchar,
    k_refit bigint,
    min_defaults bigint,
    max_lag_frac double,
    train_frac double,
    n_seeds bigint,
    max_n bigint,
    keep varchar not null,
    on_error varchar,
    frame varchar,
    score_kind varchar,
    datasets varchar[] not null,
    fleet_size bigint not null,
    model_fingerprint varchar,
    versions json not null
);

-- A dataset's content, stored once however many runs use it.
create table _books (
    book integer not null,
    fingerprint varchar not null,
    n_rows bigint not null,
    n_defaults bigint not null,
    horizon varchar
);

create table _outcomes (
    book integer not null,
    pos integer not null,
    y tinyint not null,
    time timestamp,
    id varchar
);

-- One run on one dataset. It has an `error` and no book if the dataset could not be loaded.
create table _evaluations (
    evaluation integer not null,
    run_id varchar not null,
    dataset varchar not null,
    kind varchar not null,
    book integer,
    max_n bigint,
    lag_effective bigint,
    n_resolved bigint,
    n_refits bigint not null,
    error varchar
);

create table _refits (
    evaluation integer not null,
    refit integer not null,
    train_n integer not null,
    train_defaults integer not null,
    first_arrival integer,
    error varchar,
    seconds double not null,
    row_independent boolean
);

-- The scores behind an AUC: the one that `counts`, and the one a row had `on_arrival`.
-- `train_n` and `y` are repeated here at almost no cost, which spares every metric two joins.
create table _committed (
    evaluation integer not null,
    refit integer,
    train_n integer,
    pos integer not null,
    score double not null,
    y tinyint not null,
    counts boolean not null,
    on_arrival boolean not null
);

-- All other scores. Only `predictions` and replay read them, and pruning drops them.
-- Naming the compression spares DuckDB trying each kind, a quarter of the time of a write.
create table _superseded (  -- noqa: PRS
    evaluation integer not null using compression rle,
    refit integer not null using compression rle,
    pos integer not null using compression bitpacking,
    score double not null using compression alprd
);

-- Computed once, when an evaluation finishes.
create table _results (
    evaluation integer not null,
    status varchar not null,
    n_calls bigint not null,
    n_failures bigint not null,
    n_scored bigint not null,
    row_independent boolean,
    auc double,
    auc_se double,
    auc_arrival double,
    auc_final double,
    auc_std double,
    split_aucs double[]
);
