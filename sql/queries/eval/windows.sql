-- A view cannot hold a bound value, but can read a variable.
set variable window_size = $size;

create or replace temp view eval_windows as
select *, window_start(clock, getvariable('window_size')) as key_window
from eval_rows
where not isnan(clock);
