-- One run's judged rows, with its scores as the struct of a model bank.
select _as_prediction(score, y) as prediction, *
from judged(
    getvariable('chosen')['run_ids'][{place}],
    "by" := getvariable('chosen')['by'],
    period := getvariable('chosen')['period'],
    as_of := getvariable('chosen')['as_of'],
    horizon := getvariable('chosen')['horizon'],
    weighted := getvariable('chosen')['weighted'],
    mode := getvariable('chosen')['mode']
);
