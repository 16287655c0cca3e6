-- A run's settings in words, such as "refresh, lag 1000, k_refit 10".
create or replace macro _in_words(protocol, settings) as
array_to_string(
    list_prepend(
        coalesce(settings ->> 'mode', case protocol when 'iid' then 'i.i.d.' else 'imported' end),
        list_transform(
            list_filter(json_keys(settings), lambda name: name not in ('run_id', 'mode')),
            lambda name: replace(name, 'calendar_', '') || ' ' || (settings ->> name)
        )
    ),
    ', '
);

create or replace view runs as
select
    r.run_id, r.model, r.protocol, r.status, r.started_at, r.ended_at,
    s.* exclude (run_id),
    r.* exclude (run_id, model, protocol, status, started_at, ended_at, format),
    _in_words(r.protocol, to_json(s)) as setting
from _runs as r
inner join _settings as s on r.run_id = s.run_id;

create or replace view refits as
select
    e.run_id, e.dataset, f.refit, f.train_n, f.train_defaults, f.first_arrival,
    f.error is null as ok,
    f.error, f.seconds, f.refit_date, f.train_start, f.train_stop, f.train_until
from _evaluations as e
inner join _refits as f on e.evaluation = f.evaluation;

create or replace view predictions as
select e.run_id, e.dataset, c.refit, c.pos, c.score
from _evaluations as e
inner join _committed as c on e.evaluation = c.evaluation
union all
select e.run_id, e.dataset, s.refit, s.pos, s.score
from _evaluations as e
inner join _superseded as s on e.evaluation = s.evaluation;

create or replace view failures as
select run_id, dataset, refit, train_n, error from refits
where not ok
union all
select run_id, dataset, null as refit, null as train_n, error from _evaluations
where error is not null;

-- Each run on each of its datasets, with what the judge must know of the run. Imported scores were
-- given on arrival.
create or replace view _evaluated as
select
    e.* exclude (known_from, features, trusted, max_n),
    e.known_from as run_known_from,
    r.model, r.protocol, r.score_kind, r.grades as letters, r.trained_until, r.is_partial,
    s.calendar_lag, s.n_seeds,
    coalesce(s.mode, case r.protocol when 'iid' then 'iid' else 'arrival' end) as run_mode,
    list_position(r.datasets, e.dataset) as dataset_place
from _evaluations as e
inner join _runs as r on e.run_id = r.run_id
inner join _settings as s on e.run_id = s.run_id;

create or replace macro _no_such_run(run, models) as
error(
    format('no run has the id {}, and no model of that name has a finished run', run)
    || coalesce('. These have: ' || list_aggregate(models[:20], 'string_agg', ', '), '')
    || case when len(models) > 20 then ' and more' else '' end
);

create or replace macro find_run(run, as_of := null) as (
    with named_runs as (
        select run_id, case when status = 'finished' then model end as finished_as from _runs
    )

    select
        coalesce(
            max(r.run_id) filter (where r.run_id = run),
            -- A later run of the same name must not change what an earlier day gives.
            max(r.run_id) filter (where r.finished_as = run and e.known_from <= as_of::date),
            max(r.run_id) filter (where r.finished_as = run),
            _no_such_run(run, list_sort(list_distinct(list(r.finished_as))))
        )
    from named_runs as r
    left join _evaluations as e on r.run_id = e.run_id and as_of is not null
);

comment on macro find_run is
'The run_id of a run, given that or a model name for its latest finished run. With as_of, the
latest that a stored book had on that day, if it had one.';
