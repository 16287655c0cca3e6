select
    *,
    window_start(clock, to_months($months) + to_days($days) + to_microseconds($microseconds))
        as key_window
from eval_rows
where clock is not null;
