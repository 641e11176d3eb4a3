-- How does the failure rate move from day to day? One row per date; NULL for undated logs.
-- Incomplete logs have no verdict, so they stay out of the rate.
CREATE OR REPLACE VIEW failure_rate_by_date AS
WITH counted AS (
    SELECT
        date,
        count(*) AS builds,
        count(*) FILTER (outcome = 'success') AS successes,
        count(*) FILTER (outcome = 'failure') AS failures
    FROM builds
    GROUP BY date
)
SELECT
    date,
    builds,
    successes,
    failures,
    builds - successes - failures AS incomplete,
    failures / nullif(successes + failures, 0) AS failure_rate,
    _wilson(failures, successes + failures, -1.959964e0) AS rate_low,
    _wilson(failures, successes + failures, 1.959964e0) AS rate_high
FROM counted
ORDER BY date;

COMMENT ON VIEW failure_rate_by_date IS
    'How does the failure rate move from day to day? One row per date, NULL included.';
COMMENT ON COLUMN failure_rate_by_date.date IS
    'The day on which the build began; NULL for undated logs, as from most consoles.';
COMMENT ON COLUMN failure_rate_by_date.builds IS 'All builds, retries included.';
COMMENT ON COLUMN failure_rate_by_date.successes IS 'Runs that ended with a wheel, built or ready-made.';
COMMENT ON COLUMN failure_rate_by_date.failures IS 'Runs that failed.';
COMMENT ON COLUMN failure_rate_by_date.incomplete IS 'Runs whose log stops with no verdict.';
COMMENT ON COLUMN failure_rate_by_date.failure_rate IS 'failures / (successes + failures); NULL if none finished.';
COMMENT ON COLUMN failure_rate_by_date.rate_low IS 'Lower end of the 95% Wilson interval of failure_rate.';
COMMENT ON COLUMN failure_rate_by_date.rate_high IS 'Upper end of that interval.';
