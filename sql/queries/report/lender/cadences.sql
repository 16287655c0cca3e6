-- Each cadence against the first, on the loans that all of them judge.
select
    refit_every, n_refits,
    n_common as n,
    gini(auc_common) as gini,
    2 * auc_diff as lead,
    2 * ci_low as lead_low,
    2 * ci_high as lead_high
from replay($run_id, refit_every := $cadences, paired := true)
where dataset = $dataset;
