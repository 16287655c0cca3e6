-- Each macro here scores one row, from its outcome and its prediction.

-- Its mean is the mean squared error or, for a probability, the Brier score.
create or replace macro squared_error(outcome, prediction) as
(outcome::double - prediction::double) * (outcome::double - prediction::double);

-- `probability` kept 1e-15 away from 0 and 1, so that its logarithm is finite.
create or replace macro _clipped_probability(probability) as
case
    when probability::double < 1e-15 then 1e-15
    when probability::double > 1 - 1e-15 then 1 - 1e-15
    else probability::double
end;

-- Its mean is the log loss. The outcome is 0 or 1.
create or replace macro log_loss(outcome, probability) as
-ln(
    case outcome::double
        when 1 then _clipped_probability(probability)
        when 0 then 1 - _clipped_probability(probability)
    end
);

-- Whether the row counts towards the hit rate: a signed outcome of 0 has no side to hit.
create or replace macro _is_signed(outcome, is_binary) as is_binary or outcome != 0;

-- Whether the prediction is on the outcome's side: of 0.5 if binary, else of 0.
create or replace macro _is_hit(outcome, prediction, is_binary) as
case
    when is_binary then (prediction > 0.5) = (outcome > 0.5)
    else prediction * sign(outcome) > 0
end;

-- Whether the row has both an outcome and a prediction, or an error if no metric can be computed
-- from them. Nearly all rows pass the first test, which null and NaN fail too.
create or replace macro _is_measurable(outcome, prediction, is_binary) as
case
    when abs(outcome) <= 1e100 and abs(prediction) <= 1e100
        then
            case
                when
                    is_binary
                    and (_checked_label(outcome) is null or prediction < 0 or prediction > 1)
                    then error('a binary prediction must lie in [0, 1], but one is ' || prediction)
                else true
            end
    when _is_scored(outcome, prediction)
        then error('a target or prediction is infinite or beyond 1e100')
    else false
end;

comment on macro squared_error is
'Squared error of one row. Its mean is the MSE or, for a probability, the Brier score.';
comment on macro log_loss is
'Log loss of one row with outcome 0 or 1. The probability is clipped to [1e-15, 1 - 1e-15].';
