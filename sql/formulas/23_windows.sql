-- The greatest multiple of `step` that is not above `whole`, without leaving the integers.
create or replace macro _floor_to_multiple(whole, step) as
whole - whole % step - (whole % step < 0)::tinyint * step;

-- noqa: disable=PRS,LT01
-- SQLFluff cannot parse the overloads that follow.

-- The left edge of the window of length `size` that holds `clock`; null for a null or NaN clock.
-- Numbers count from 0. Months count from January 2000 and other intervals from Monday 3 January
-- 2000, on the calendar of `zone` where the clock has a time zone.
create or replace macro window_start
(clock bigint, size bigint) as _floor_to_multiple(clock, size),
(clock hugeint, size hugeint) as _floor_to_multiple(clock, size),
(clock double, size double) as case when isnan(clock) then null else floor(clock / size) * size end,
(clock date, size interval) as time_bucket(size, clock),
(clock timestamp, size interval) as time_bucket(size, clock),
-- A cast would round the last nanoseconds of a window into the next.
(clock timestamp_ns, size interval) as
time_bucket(size, make_timestamp(_floor_to_multiple(epoch_ns(clock), 1000) // 1000)),
(clock timestamptz, size interval) as time_bucket(size, clock, 'UTC'),
(clock timestamptz, size interval, zone varchar) as time_bucket(size, clock, zone);

comment on macro window_start is
'Left edge of the window that holds a clock: a number with a numeric size, or a date or timestamp
with an interval. A timestamp with time zone is cut in UTC, or in the zone given third.';
