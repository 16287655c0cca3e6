-- True where a row has both an outcome and a prediction. NaN is missing, like null.
create or replace macro _is_scored(outcome, prediction) as
coalesce(not isnan(outcome::double) and not isnan(prediction::double), false);

-- `outcome` as the double 0 or 1; any other number is an error.
create or replace macro _checked_label(outcome) as
case
    when outcome::double != 0 and outcome::double != 1
        then error('the target must be 0 or 1, but holds ' || outcome)
    else outcome::double
end;

-- `weight` as a double; a negative or non-finite one is an error.
create or replace macro _checked_weight(weight) as
case
    when weight::double < 0 or not isfinite(weight::double)
        then error('a weight must be finite and not negative, but one is ' || weight)
    else weight::double
end;

-- Gives each distinct value of the column key an id. A window sorts by that number two to four
-- times faster than by text or a struct.
create or replace macro _key_ids(source) as table
    select key, row_number() over ()::int as id, count(*) as n
    from query_table(source)
    group by key;

-- Takes key, y and score. Gives the rows that have both, as the private macros take them: with y as
-- the tinyint 0 or 1, and a weight of 1. Those macros read them twice, so materialize them: a
-- user's view may draw a new sample each time.
create or replace macro _scored_rows(source) as table
    select key, _checked_label(y)::tinyint as y, score, 1::double as weight
    from query_table(source)
    where _is_scored(y, score);

-- The same for a table that has a column weight.
create or replace macro _weighted_rows(source) as table
    select key, _checked_label(y)::tinyint as y, score, _checked_weight(weight) as weight
    from query_table(source)
    where _is_scored(y, score) and weight is not null;
