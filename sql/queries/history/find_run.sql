select find_run($run);
