-- The runs that a resume may mean, latest first, with the data that each had loaded.
select
    r.*,
    list(struct_pack(e.dataset, b.fingerprint)) filter (where b.book is not null) as books
from _runs as r
left join _evaluations as e on r.run_id = e.run_id
left join _books as b on e.book = b.book
where r.run_id = $run_id or ($run_id is null and r.model = $model and r.status != 'finished')
group by all
order by r.run_id desc;
