-- The AUC of the scores in `imported`, if its whole 95% interval lies below one half.
select auc from auc_se_by('imported')
where auc_high(auc, auc_se) < 0.5 and _reportable(auc, n, n_defaults) is not null;
