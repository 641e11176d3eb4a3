-- Why do builds fail? One row per error class.
-- The denominator is all finished builds, so the classes add up to the overall failure rate.
CREATE OR REPLACE VIEW failure_rate_by_error_class AS
WITH counted AS (
    SELECT error_class, min(error_category) AS error_category, count(*) AS failures, count(DISTINCT package) AS packages
    FROM builds
    WHERE outcome = 'failure'
    GROUP BY error_class
),
overall AS (
    SELECT count(*) AS finished FROM builds WHERE outcome <> 'incomplete'
)
SELECT
    error_class,
    error_category,
    failures,
    packages,
    failures / sum(failures) OVER () AS share_of_failures,
    failures / finished AS failure_rate
FROM counted, overall
ORDER BY failures DESC, error_class;

COMMENT ON VIEW failure_rate_by_error_class IS 'Why do builds fail? One row per error class.';
COMMENT ON COLUMN failure_rate_by_error_class.error_class IS 'The root cause.';
COMMENT ON COLUMN failure_rate_by_error_class.error_category IS 'The group that the class belongs to.';
COMMENT ON COLUMN failure_rate_by_error_class.failures IS 'Runs that failed with this class, retries included.';
COMMENT ON COLUMN failure_rate_by_error_class.packages IS 'Distinct packages among them.';
COMMENT ON COLUMN failure_rate_by_error_class.share_of_failures IS 'failures / all failures.';
COMMENT ON COLUMN failure_rate_by_error_class.failure_rate IS
    'failures / all finished builds, so that the classes add up to the overall rate.';
