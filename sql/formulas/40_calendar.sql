-- A stored duration such as '12mo' or '1d12h' as an interval.
create or replace macro _as_interval(duration) as
regexp_replace(
    regexp_replace(duration, '(\d+)([a-z]+)', '\1 \2 ', 'g'), 'mo ', 'months '
)::interval;
