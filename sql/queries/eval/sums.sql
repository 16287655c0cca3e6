select *, mean_y as first_mean_y, mean_pred as first_mean_pred
from _sums_about_centres('{source}', $is_binary);
