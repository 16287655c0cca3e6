-- A light needs both size and evidence.
create or replace macro _light(value, p_value, amber, red) as
case
    when value >= red and p_value < 0.01 then 'red'
    when value >= amber and p_value < 0.05 then 'amber'
    else 'green'
end;

-- Why a window has no light, or null if it has one. A green light must mean that a test was made
-- and could have failed: a window set against itself, or a handful of loans, would always pass.
create or replace macro _why_unlit(is_mature, is_reference, n, n_reference, is_testable) as
case
    when not is_mature then 'too young'
    when is_reference then 'reference'
    when coalesce(n_reference, 0) = 0 then 'no reference'
    when n < 50 then 'too small'
    when n_reference < 50 then 'small reference'
    when is_testable is not true then 'too small'
end;

-- Each check with its place in a table and its two limits. `limits` overrides those that it names:
-- it is a struct, a map or JSON, such as {'drift': [0.1, 0.2]}.
create or replace macro _limits(limits) as table
    with usual_limits (name, place, usual) as (
        values
            ('drift', 1, [0.1, 0.25]), ('early_default', 2, [1.25, 1.5]),
            ('gini', 3, [0.05, 0.1]), ('calibration', 4, [1.25, 1.5])
    ),

    asked_limits as materialized (
        select
            name, place,
            case
                when json_exists(limits::json, name) then try_cast(limits::json -> name as double[])
                else usual::double[]
            end as pair,
            json_keys(limits::json) as asked,
            list(name) over () as names
        from usual_limits
    )

    select name, place, pair[1] as amber, pair[2] as red from asked_limits
    where case
        when json_type(limits::json) != 'OBJECT' or not list_has_all(names, asked)
            then error('limits are named after the checks drift, early_default, gini, calibration')
        when len(pair) = 2 and pair[1] >= 0 and pair[1] <= pair[2] and not isnan(pair[2]) then true
        else error('the limits of ' || name || ' must be two numbers from 0 up: amber, then red')
    end;

-- Takes rows with check_name, value, p_value and note. Adds the light, and the check's place.
create or replace macro _lit(findings, limits) as table
    select
        f.*, l.place as check_place,
        case when f.note is null then _light(f.value, f.p_value, l.amber, l.red) end as light
    from query_table(findings) as f
    inner join _limits(limits) as l on f.check_name = l.name;
