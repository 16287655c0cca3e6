-- Ranked among the chosen runs alone. The cohort with the most ranked runs comes first.
select
    * replace (
        if(rank is null, null, rank() over (partition by cohort order by rank)) as rank
    )
from leaderboard
where list_contains($run_ids, run_id)
order by
    count(auc) over (partition by cohort) desc,
    bool_or(protocol = 'stream') over (partition by cohort) desc,
    max(run_id) over (partition by cohort) desc,
    auc desc nulls last,
    run_id desc;
