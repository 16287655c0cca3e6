create or replace temp table _grid as
with the_run as (select find_run($run) as run_id)

select *, sum(coalesce(n_rows, 0)) over (order by key) // $part_size as part
from _replay_grid(
    'the_run', $lags::varchar[], $k_refits::varchar[], $modes::varchar[], $refit_every::varchar[]
);

create or replace temp table _gaps as
select * from _replay_gaps('_grid');
