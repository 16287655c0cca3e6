-- The cohort with the latest run comes first.
select * from leaderboard
order by max(run_id) over (partition by cohort) desc, rank asc nulls last, run_id desc;
