with numbered as (
    select struct_pack(*columns('^key_')) as key, row_number() over () as pos, value
    from query_table($source)
)

select * exclude (key, pos) from seqtest_by('numbered') order by pos;
