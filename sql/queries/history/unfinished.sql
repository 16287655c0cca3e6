-- The runs that a resume may mean, latest first, with the data that each had loaded.
select
    r.*, own.format,
    list(
        struct_pack(
            e.dataset, e.fingerprint, e.n_refits,
            stored_book := case when e.known_from is not null then e.book end
        )
    ) filter (where e.book is not null) as books
from runs as r
inner join _runs as own on r.run_id = own.run_id
left join _evaluations as e on r.run_id = e.run_id
where r.run_id = $run_id or ($run_id is null and r.model = $model and r.status != 'finished')
group by all
order by r.run_id desc;
