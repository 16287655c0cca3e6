select p.pos, p.score, f.train_n
from predictions as p
inner join refits as f on p.run_id = f.run_id and p.dataset = f.dataset and p.refit = f.refit
where p.run_id = $run_id and p.dataset = $dataset and p.refit = $refit;
