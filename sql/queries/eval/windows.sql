select *, window_start(clock, $size) as key_window
from eval_rows
where not isnan(clock);
