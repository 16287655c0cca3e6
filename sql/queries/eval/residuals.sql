select y - columns('^pred_') from eval_rows;
