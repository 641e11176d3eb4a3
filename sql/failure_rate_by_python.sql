-- How often do builds fail on each Python? One row per Python; NULL where it is unknown.
-- Incomplete logs have no verdict, so they stay out of the rate.
CREATE OR REPLACE VIEW failure_rate_by_python AS
WITH counted AS (
    SELECT
        python,
        count(*) AS builds,
        count(*) FILTER (outcome = 'success') AS successes,
        count(*) FILTER (outcome = 'failure') AS failures
    FROM builds
    GROUP BY python
)
SELECT
    python,
    builds,
    successes,
    failures,
    builds - successes - failures AS incomplete,
    failures / nullif(successes + failures, 0) AS failure_rate,
    _wilson(failures, successes + failures, -1.959964e0) AS rate_low,
    _wilson(failures, successes + failures, 1.959964e0) AS rate_high,
    coalesce(sum(builds) FILTER (python IS NULL) OVER (), 0) / sum(builds) OVER () AS unknown_python_share
FROM counted
ORDER BY _python_order(python) NULLS LAST;

COMMENT ON VIEW failure_rate_by_python IS 'How often do builds fail on each Python? One row per Python, NULL included.
The groups are not like for like: newer Pythons get the hard cases, and whether a log shows its Python depends on the
outcome.';
COMMENT ON COLUMN failure_rate_by_python.python IS
    'As 3.10; NULL where neither the log nor the farm''s table shows it.';
COMMENT ON COLUMN failure_rate_by_python.builds IS 'All builds, retries included.';
COMMENT ON COLUMN failure_rate_by_python.successes IS 'Runs that ended with a wheel, built or ready-made.';
COMMENT ON COLUMN failure_rate_by_python.failures IS 'Runs that failed.';
COMMENT ON COLUMN failure_rate_by_python.incomplete IS 'Runs whose log stops with no verdict.';
COMMENT ON COLUMN failure_rate_by_python.failure_rate IS 'failures / (successes + failures); NULL if none finished.';
COMMENT ON COLUMN failure_rate_by_python.rate_low IS 'Lower end of the 95% Wilson interval of failure_rate.';
COMMENT ON COLUMN failure_rate_by_python.rate_high IS 'Upper end of that interval.';
COMMENT ON COLUMN failure_rate_by_python.unknown_python_share IS
    'Share of all builds whose Python is unknown. The higher it is, the less the other rows can be trusted.';
