-- How often do builds fail under each label? One row per label and value; a build counts once under each of its labels.
-- Incomplete logs have no verdict, so they stay out of the rate.
CREATE OR REPLACE VIEW failure_rate_by_label AS
WITH counted AS (
    SELECT
        label,
        value,
        count(*) AS builds,
        count(*) FILTER (outcome = 'success') AS successes,
        count(*) FILTER (outcome = 'failure') AS failures
    FROM (SELECT unnest(map_keys(labels)) AS label, unnest(map_values(labels)) AS value, outcome FROM builds)
    GROUP BY label, value
)
SELECT
    label,
    value,
    builds,
    successes,
    failures,
    builds - successes - failures AS incomplete,
    failures / nullif(successes + failures, 0) AS failure_rate,
    _wilson(failures, successes + failures, -1.959964e0) AS rate_low,
    _wilson(failures, successes + failures, 1.959964e0) AS rate_high
FROM counted
ORDER BY label, failures DESC, value;

COMMENT ON VIEW failure_rate_by_label IS
'How often do builds fail under each label? One row per label and value. A build counts once under each of its labels,
and one without labels is left out.';
COMMENT ON COLUMN failure_rate_by_label.label IS 'The key: from --label, or the name of a group in --path-pattern.';
COMMENT ON COLUMN failure_rate_by_label.value IS 'Its value, as text.';
COMMENT ON COLUMN failure_rate_by_label.builds IS 'All builds, retries included.';
COMMENT ON COLUMN failure_rate_by_label.successes IS 'Runs that ended with a wheel, built or ready-made.';
COMMENT ON COLUMN failure_rate_by_label.failures IS 'Runs that failed.';
COMMENT ON COLUMN failure_rate_by_label.incomplete IS 'Runs whose log stops with no verdict.';
COMMENT ON COLUMN failure_rate_by_label.failure_rate IS 'failures / (successes + failures); NULL if none finished.';
COMMENT ON COLUMN failure_rate_by_label.rate_low IS 'Lower end of the 95% Wilson interval of failure_rate.';
COMMENT ON COLUMN failure_rate_by_label.rate_high IS 'Upper end of that interval.';
