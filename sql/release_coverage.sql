-- What share of releases and packages has a wheel? One row per archive.
-- Rates count attempts, and a failing release is tried on every Python, so they make a farm look worse than it is.
CREATE OR REPLACE VIEW release_coverage AS
WITH releases AS (
    SELECT
        archive,
        package,
        version,
        count(*) AS finished,
        count(*) FILTER (outcome = 'success') AS successes
    FROM builds
    WHERE package IS NOT NULL AND outcome <> 'incomplete'
    GROUP BY archive, package, version
),
packages AS (
    SELECT
        archive,
        count(releases.version) AS releases,
        count(releases.version) FILTER (successes > 0) AS releases_with_wheel,
        max(version_rank) FILTER (successes > 0) = max(version_rank) AS latest_has_wheel,
        sum(finished) AS finished,
        sum(successes) AS successes
    FROM releases
    JOIN _versions() AS _versions ON releases.version IS NOT DISTINCT FROM _versions.version
    GROUP BY archive, package
),
archives AS (
    SELECT
        archive,
        sum(releases)::BIGINT AS releases,
        sum(releases_with_wheel)::BIGINT AS releases_with_wheel,
        count(*) AS packages,
        count(*) FILTER (successes > 0) AS packages_with_wheel,
        count(*) FILTER (latest_has_wheel) AS latest_with_wheel,
        sum(successes) / sum(finished) AS attempt_success_rate
    FROM packages
    GROUP BY archive
)
SELECT
    archive,
    releases,
    releases_with_wheel,
    releases_with_wheel / nullif(releases, 0) AS release_share,
    packages,
    packages_with_wheel,
    packages_with_wheel / packages AS package_share,
    latest_with_wheel / packages AS latest_release_share,
    attempt_success_rate
FROM archives
ORDER BY archive;

COMMENT ON VIEW release_coverage IS
'What share of releases and packages has a wheel? One row per archive. Rates count attempts, and a failing release is
tried on every Python; this view counts each release once.';
COMMENT ON COLUMN release_coverage.archive IS 'The farm, as named by --archive.';
COMMENT ON COLUMN release_coverage.releases IS
    'Releases with a finished build that names its version. Those never tried are unknown to a lake.';
COMMENT ON COLUMN release_coverage.releases_with_wheel IS 'Those that ever succeeded on any Python, ready-made or not.';
COMMENT ON COLUMN release_coverage.release_share IS 'releases_with_wheel / releases.';
COMMENT ON COLUMN release_coverage.packages IS 'Packages with a finished build.';
COMMENT ON COLUMN release_coverage.packages_with_wheel IS 'Those with a wheel for any release.';
COMMENT ON COLUMN release_coverage.package_share IS 'packages_with_wheel / packages.';
COMMENT ON COLUMN release_coverage.latest_release_share IS 'Share of packages whose highest version has a wheel.';
COMMENT ON COLUMN release_coverage.attempt_success_rate IS 'Share of the finished builds that succeeded, to compare.';
