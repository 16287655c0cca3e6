select * from judged($run_id, {selection}) as j
order by j.dataset, j.split, j.pos;
