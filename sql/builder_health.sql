-- Which builder fails where others succeed on like work? One row per archive, builder and day.
-- Like work is the same day, Python and platform. Rates are among finished builds.
CREATE OR REPLACE VIEW builder_health AS
WITH alike AS (
    -- Successes need no more detail than this, which keeps the rows few.
    SELECT
        archive, date, builder, python, error_class, farm_trouble,
        CASE WHEN outcome = 'failure' THEN hash(coalesce(package, log_id::VARCHAR)) END AS failed_package,
        CASE WHEN outcome = 'failure' THEN hash(version) END AS failed_version,
        count(*) AS finished,
        max(platform) AS platform
    FROM _with_builders()
    WHERE builder IS NOT NULL AND outcome <> 'incomplete' AND date IS NOT NULL
    GROUP BY ALL
),
-- A release that fails in the same way on another builder is at fault itself.
-- Failed builds often show no Python or platform, so those of the builder's other builds stand in.
judged AS (
    SELECT
        archive, date, builder, error_class, failed_package, finished,
        coalesce(python, arg_max(python, (finished, python)) OVER builders_day) AS python,
        max(platform) OVER builders_day AS platform,
        failed_package IS NOT NULL
            AND (farm_trouble OR min(builder) OVER same_failure = max(builder) OVER same_failure) AS own
    FROM alike
    WINDOW
        builders_day AS (PARTITION BY archive, date, builder),
        same_failure AS (PARTITION BY archive, failed_package, failed_version, error_class)
),
by_package AS (
    SELECT
        archive, date, builder, python, platform, failed_package,
        sum(finished) AS finished,
        -- A package with a hundred bad releases is one problem, not a hundred.
        least(coalesce(sum(finished) FILTER (own), 0), 3) AS own_failures
    FROM judged
    GROUP BY archive, date, builder, python, platform, failed_package
),
by_python AS (
    SELECT
        archive, date, builder, python, platform,
        sum(finished) AS finished,
        coalesce(sum(finished) FILTER (failed_package IS NOT NULL), 0) AS failures,
        sum(own_failures) AS own_failures,
        count(*) FILTER (own_failures > 0) AS packages
    FROM by_package
    GROUP BY archive, date, builder, python, platform
),
-- The others are the whole farm less this builder, since pairs of builders would be too many where each job has its own.
compared AS (
    SELECT
        mine.*,
        sum(farm.finished) - mine.finished AS others_finished,
        (sum(farm.own_failures) - mine.own_failures) / nullif(others_finished, 0) AS others_rate
    FROM by_python AS mine
    JOIN (
        SELECT archive, date, python, platform, sum(finished) AS finished, sum(own_failures) AS own_failures
        FROM by_python
        GROUP BY archive, date, python, platform
    ) AS farm
        ON farm.archive = mine.archive
        AND farm.date = mine.date
        AND coalesce(farm.python = mine.python, mine.python IS NULL)
        AND coalesce(farm.platform = mine.platform, true)
    GROUP BY mine.archive, mine.date, mine.builder, mine.python, mine.platform,
        mine.finished, mine.failures, mine.own_failures, mine.packages
),
by_day AS (
    SELECT
        archive, builder, date,
        sum(finished)::BIGINT AS builds,
        sum(failures)::BIGINT AS failures,
        coalesce(sum(finished) FILTER (others_finished > 0), 0)::BIGINT AS compared_builds,
        coalesce(sum(own_failures) FILTER (others_finished > 0), 0)::BIGINT AS own_failures,
        sum(finished * others_rate) AS expected_failures,
        sum(others_finished)::BIGINT AS others_builds,
        sum(packages) FILTER (others_finished > 0) AS packages
    FROM compared
    GROUP BY archive, builder, date
)
SELECT
    archive,
    builder,
    date,
    builds,
    failures,
    failures / builds AS failure_rate,
    coalesce(
        packages >= _min_packages()
            AND _jumped(own_failures, compared_builds, others_builds * expected_failures / compared_builds, others_builds),
        false
    ) AS suspect,
    compared_builds,
    own_failures,
    expected_failures,
    others_builds
FROM by_day
ORDER BY _trusted(date) DESC NULLS LAST, suspect DESC, failure_rate DESC, archive, builder, date;

COMMENT ON VIEW builder_health IS
'Which builder fails where others succeed on like work? One row per archive, builder and day. Like work is what other
builders built on that day with the same Python and platform. Builds with no builder or no date are left out.';
COMMENT ON COLUMN builder_health.archive IS 'The farm, as named by --archive.';
COMMENT ON COLUMN builder_health.builder IS
    'The label builder, else the farm''s built_by, which is only stable between restarts.';
COMMENT ON COLUMN builder_health.date IS 'The day on which the builds began.';
COMMENT ON COLUMN builder_health.builds IS 'Its finished builds on that day.';
COMMENT ON COLUMN builder_health.failures IS 'Those that failed.';
COMMENT ON COLUMN builder_health.failure_rate IS 'failures / builds.';
COMMENT ON COLUMN builder_health.suspect IS
    'True if own_failures is far above expected_failures, by the test of error_spikes, and covers three packages.';
COMMENT ON COLUMN builder_health.compared_builds IS 'Its builds for which another builder had like work.';
COMMENT ON COLUMN builder_health.own_failures IS
    'Failures among those, less any where the release fails alike on another builder; at most three for each package and Python.';
COMMENT ON COLUMN builder_health.expected_failures IS
    'What own_failures would be at the rate of the other builders; NULL if none had like work.';
COMMENT ON COLUMN builder_health.others_builds IS 'The finished builds of other builders that it was compared with.';
