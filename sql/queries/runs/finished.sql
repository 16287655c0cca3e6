-- The runs that may be extended, latest first, with what each has on each of its datasets.
select
    r.*,
    list(
        struct_pack(
            e.dataset, e.book, e.features, e.sample_digest, e.n_refits, x.n_failures,
            x.row_independent
        )
    ) as books
from runs as r
inner join _evaluations as e on r.run_id = e.run_id
inner join _results as x on e.evaluation = x.evaluation
where r.model = $model and r.status = 'finished'
group by all
order by r.run_id desc;
