select
    *,
    window_start(
        -- The cast rounds, which would move the last nanoseconds of a window into the next.
        clock::timestamptz - to_microseconds((clock::timestamptz > clock)::int),
        to_months($months) + to_days($days) + to_microseconds($microseconds),
        $zone::varchar
    ) as key_window
from eval_rows
where clock is not null;
