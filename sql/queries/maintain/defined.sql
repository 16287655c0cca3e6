delete from _definitions;

insert into _definitions values ($digest);
