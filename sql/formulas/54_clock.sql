-- The clock that a window of this size runs on. SQLFluff cannot read a macro's overloads.
-- noqa: disable=PRS,LT01,LT02
create or replace macro _clock
(dataset, pos, moment, size bigint) as
    case when size >= 1 then pos else error('a window must hold at least one position') end,
(dataset, pos, moment, size interval) as
    coalesce(moment, error(dataset || ' has no dates: give the window as a number of positions'));

-- The start of the calendar window that holds `moment`. `size` is an interval or text like '3mo'.
create or replace macro _calendar_window(moment, size) as
window_start(
    moment::timestamp,
    case
        when _as_interval(size::varchar) >= interval 1 hour then _as_interval(size::varchar)
        else error('a window must be a duration of an hour or more, such as 3mo')
    end
);
