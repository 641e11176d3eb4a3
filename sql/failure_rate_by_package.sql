-- Which packages fail most? One row per package; NULL where a log names none.
-- Incomplete logs have no verdict, so they stay out of the rate.
CREATE OR REPLACE VIEW failure_rate_by_package AS
WITH counted AS (
    SELECT
        package,
        count(*) AS builds,
        count(*) FILTER (outcome = 'success') AS successes,
        count(*) FILTER (outcome = 'failure') AS failures
    FROM builds
    GROUP BY package
)
SELECT
    package,
    builds,
    successes,
    failures,
    builds - successes - failures AS incomplete,
    failures / nullif(successes + failures, 0) AS failure_rate,
    _wilson(failures, successes + failures, -1.959964e0) AS rate_low,
    _wilson(failures, successes + failures, 1.959964e0) AS rate_high
FROM counted
ORDER BY failures DESC, package;

COMMENT ON VIEW failure_rate_by_package IS 'Which packages fail most? One row per package.';
COMMENT ON COLUMN failure_rate_by_package.package IS 'Normalised as in PEP 503; NULL where a log names none.';
COMMENT ON COLUMN failure_rate_by_package.builds IS 'All builds, retries included.';
COMMENT ON COLUMN failure_rate_by_package.successes IS 'Runs that ended with a wheel, built or ready-made.';
COMMENT ON COLUMN failure_rate_by_package.failures IS 'Runs that failed.';
COMMENT ON COLUMN failure_rate_by_package.incomplete IS 'Runs whose log stops with no verdict.';
COMMENT ON COLUMN failure_rate_by_package.failure_rate IS 'failures / (successes + failures); NULL if none finished.';
COMMENT ON COLUMN failure_rate_by_package.rate_low IS 'Lower end of the 95% Wilson interval of failure_rate.';
COMMENT ON COLUMN failure_rate_by_package.rate_high IS 'Upper end of that interval.';
