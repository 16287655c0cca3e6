set variable window_size = to_months($months) + to_days($days) + to_microseconds($microseconds);
set variable window_zone = $zone;

create or replace temp view eval_windows as
select
    *,
    window_start(
        -- The cast rounds, which would move the last nanoseconds of a window into the next.
        clock::timestamptz - to_microseconds((clock::timestamptz > clock)::int),
        getvariable('window_size'),
        getvariable('window_zone')
    ) as key_window
from eval_rows
where clock is not null;
