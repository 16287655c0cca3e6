-- The arguments that a query passes on to a macro. -- noqa: disable=all
"by" := $by::varchar[], period := $period::date[], as_of := $as_of::date,
horizon := $horizon::varchar, weighted := $weighted::boolean, mode := $mode::varchar
