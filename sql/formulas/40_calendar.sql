-- A duration such as '12mo', '1q' or '1d12h' as an interval. An interval's own text passes too.
create or replace macro _as_interval(duration) as
replace(
    replace(regexp_replace(duration, '(\d+)([a-z]+)', '\1 \2 ', 'g'), 'mo ', 'months '),
    'q ', 'quarters '
)::interval;
