select find_run($run, as_of := $as_of);
