-- The last column holds the segment.
with shared as materialized (
    select * from _contest($challenger, $champion, $data_key, $attribute, $as_of)
),

compared as (select * from _compare_sets('shared', 0.05, $attribute, false))

select * from _in_gini('compared');
