delete from _definitions;

insert into _definitions values ($digest);

-- So that the next release can tell our macros and views from a user's own.
create or replace table _defined_names as
select unnest($names) as entry;
