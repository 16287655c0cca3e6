select *
from
    cutoffs(
        $challenger, run_b := $champion, across_settings := true,
        as_of := $as_of::date, mode := 'arrival'
    )
where dataset = $dataset;
