-- The gains and the Gini of two runs on the loans that both scored. A lone run is given twice.
with shared as materialized (
    select * from _contest($challenger, $champion, $data_key, null, $as_of)
),

pairs as materialized (select y, score_a, score_b from _paired_rows('shared', null)),

scores as not materialized (
    select 0 as key, y, score_b as score, 1 as weight from pairs
    union all
    select 1 as key, y, score_a as score, 1 as weight from pairs
    where $challenger != $champion
)

select
    g.* exclude (key),
    if(g.key = 0, $champion, $challenger) as run_id,
    gini(auc_low(r.auc, r.auc_se)) as gini_low,
    gini(auc_high(r.auc, r.auc_se)) as gini_high
from _gains_by('scores', 20, false) as g
inner join _ranking_by('scores', false) as r on g.key = r.key
where _reportable(r.auc, r.n, r.n_defaults) is not null
order by g.key, g.bin;
