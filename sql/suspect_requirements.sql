-- After which version of a build requirement did which error class jump?
-- One row per requirement, version and class. Both rates are among finished builds that name the requirement.
CREATE OR REPLACE VIEW suspect_requirements AS
WITH not_built AS (
    SELECT log_id, run, package, date, outcome, error_category, error_class FROM builds WHERE outcome <> 'success'
),
used AS (
    SELECT requirements.name, requirements.version, not_built.* EXCLUDE (log_id, run)
    FROM requirements
    LEFT JOIN not_built USING (log_id, run)
    WHERE outcome IS DISTINCT FROM 'incomplete'
),
by_class AS (
    SELECT
        name,
        version,
        error_category,
        error_class,
        count(*) AS builds,
        count(DISTINCT package) AS packages,
        min(_trusted(date)) AS first_seen
    FROM used
    GROUP BY name, version, error_category, error_class
),
by_version AS (
    SELECT
        name,
        version,
        sum(builds)::BIGINT AS builds,
        row_number() OVER releases AS place,
        lag(version) OVER releases AS previous_version,
        (sum(sum(builds)) OVER (releases ROWS BETWEEN 5 PRECEDING AND 1 PRECEDING))::BIGINT AS builds_before,
        sum(sum(builds)) OVER (PARTITION BY name) AS builds_naming_it
    FROM by_class
    JOIN _versions() USING (version)
    WHERE is_valid
    GROUP BY name, version, version_rank
    WINDOW releases AS (PARTITION BY name ORDER BY version_rank, version)
),
compared AS (
    SELECT
        by_version.*,
        error_class,
        by_class.builds AS failures,
        packages,
        first_seen,
        coalesce(sum(by_class.builds) OVER (
            PARTITION BY name, error_class ORDER BY place RANGE BETWEEN 5 PRECEDING AND 1 PRECEDING
        ), 0)::BIGINT AS failures_before
    FROM by_class
    JOIN by_version USING (name, version)
    -- A bad night at the farm would otherwise be blamed on whatever was released that day.
    WHERE error_category <> 'infrastructure'
),
-- Where several versions in a row stand out, the first is the suspect.
jumps AS (
    SELECT *
    FROM compared
    WHERE packages >= _min_packages() AND _jumped(failures, builds, failures_before, builds_before)
    QUALIFY lag(place) OVER (PARTITION BY name, error_class ORDER BY place) IS DISTINCT FROM place - 1
),
coverage AS (
    SELECT
        (SELECT count(*) FROM builds WHERE outcome <> 'incomplete') AS finished,
        count(*) AS naming_any
    FROM (SELECT DISTINCT log_id, run FROM requirements)
    ANTI JOIN (SELECT log_id, run FROM not_built WHERE outcome = 'incomplete') USING (log_id, run)
)
SELECT
    name AS requirement,
    version,
    previous_version,
    error_class,
    first_seen,
    packages,
    failures,
    builds,
    failures / builds AS rate,
    failures_before,
    builds_before,
    failures_before / builds_before AS rate_before,
    builds_naming_it / finished AS share_naming_it,
    naming_any / finished AS share_naming_any
FROM jumps, coverage
ORDER BY failures - builds * rate_before DESC, requirement, version, error_class;

COMMENT ON VIEW suspect_requirements IS
'After which version of a build requirement did which error class jump? One row per requirement, version and class.
A version is compared with the five before it, and needs five failures in three packages; infrastructure classes are
left out. It is a lead and no proof: whatever was upgraded at the same time shows too, and many logs name no
requirements.';
COMMENT ON COLUMN suspect_requirements.requirement IS 'The build requirement, normalised as in PEP 503.';
COMMENT ON COLUMN suspect_requirements.version IS 'The first version with the raised rate.';
COMMENT ON COLUMN suspect_requirements.previous_version IS 'The next lower version seen: the one to pin.';
COMMENT ON COLUMN suspect_requirements.error_class IS 'The class that jumped.';
COMMENT ON COLUMN suspect_requirements.first_seen IS 'The first day on which a build with this version failed so.';
COMMENT ON COLUMN suspect_requirements.packages IS 'Distinct packages among the failures.';
COMMENT ON COLUMN suspect_requirements.failures IS 'Builds with this version that failed with this class.';
COMMENT ON COLUMN suspect_requirements.builds IS 'Finished builds with this version.';
COMMENT ON COLUMN suspect_requirements.rate IS 'failures / builds.';
COMMENT ON COLUMN suspect_requirements.failures_before IS 'As failures, for the five versions before.';
COMMENT ON COLUMN suspect_requirements.builds_before IS 'As builds, for the five versions before.';
COMMENT ON COLUMN suspect_requirements.rate_before IS 'failures_before / builds_before.';
COMMENT ON COLUMN suspect_requirements.share_naming_it IS
    'Share of all finished builds whose log names a version of this requirement. The rest are out of sight.';
COMMENT ON COLUMN suspect_requirements.share_naming_any IS
    'Share of all finished builds whose log names any build requirement. Plain setup.py builds often name none.';
