with numbered as (
    select struct_pack(*columns('^key_')) as key, row_number() over () as pos, value
    from query_table($source)
),

identified as (
    select k.id as key, n.pos, n.value
    from numbered as n
    inner join _key_ids('numbered') as k on n.key is not distinct from k.key
)

select * exclude (key, pos) from seqtest_by('identified')
order by pos;
