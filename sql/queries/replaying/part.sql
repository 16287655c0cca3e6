with this_part as (
    select key, first_key from _grid
    where part = $part
),

-- Pairs need the first setting of their dataset, whichever part it is in.
part_settings as materialized (
    select * from _grid
    where part = $part or ($paired and key in (select p.first_key from this_part as p))
)

select * exclude (key)
from _replayed('_grid', '_gaps', 'part_settings', $paired::boolean, $alpha::double)
where key in (select p.key from this_part as p)
order by key;
