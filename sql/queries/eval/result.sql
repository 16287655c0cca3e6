select key.*, * exclude (key) from eval_result;
