-- What became of each loan of the book in the champion's figures.
with chosen as (select $champion as run_id),

sets as materialized (
    select * from _judged_sets('chosen', null, null, $as_of::date, null, false, 'arrival')
    where dataset = $dataset
)

select
    count(*) filter (where not resolved) as n_young,
    count(*) filter (where resolved and not is_selected) as n_in_sample,
    count(*) filter (where is_judged) - $n_judged as n_unscored
from _judged_loans('sets', null);
