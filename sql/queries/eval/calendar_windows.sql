set variable window_size = to_months($months) + to_days($days) + to_microseconds($microseconds);

create or replace temp view eval_windows as
select *, window_start(clock, getvariable('window_size')) as key_window
from eval_rows
where clock is not null;
