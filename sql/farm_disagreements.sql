-- Where do a log and the farm's own table differ? One row per such build, and one per row of the farm that has no log.
-- What a log does not show is no disagreement, nor is an incomplete log.
CREATE OR REPLACE VIEW farm_disagreements AS
WITH by_id AS (
    SELECT
        archive,
        build_id,
        built_at,
        built_by,
        log_package,
        farm.package AS farm_package,
        log_version,
        farm.version AS farm_version,
        log_python,
        abi_tag,
        log_outcome,
        CASE status WHEN true THEN 'success' WHEN false THEN 'failure' END AS farm_outcome,
        log_id,
        run,
        builds.path
    FROM farm_builds AS farm
    LEFT JOIN builds USING (archive, build_id)
    WHERE farm.path IS NULL
),
-- A path can be used again, and its row with it, so each build says what its own row said.
by_path AS (
    SELECT
        farm.archive,
        builds.build_id,
        built_at,
        built_by,
        log_package,
        coalesce(builds.package, farm.package) AS farm_package,
        log_version,
        coalesce(builds.version, farm.version) AS farm_version,
        log_python,
        abi_tag,
        log_outcome,
        coalesce(outcome, CASE WHEN status THEN 'success' WHEN NOT status THEN 'failure' END) AS farm_outcome,
        log_id,
        run,
        coalesce(builds.path, farm.path) AS path
    FROM farm_builds AS farm
    LEFT JOIN builds ON builds.archive = farm.archive AND builds.farm_path = farm.path
    WHERE farm.path IS NOT NULL
),
paired AS (
    FROM by_id
    UNION ALL
    FROM by_path
),
judged AS (
    SELECT
        concat_ws(
            ', ',
            CASE WHEN log_id IS NULL THEN 'no_log' END,
            CASE WHEN log_package <> farm_package THEN 'package' END,
            CASE WHEN log_version <> farm_version THEN 'version' END,
            CASE WHEN replace(log_python, '.', '') <> nullif(regexp_extract(abi_tag, '^cp(\d\d+)', 1), '')
                THEN 'python' END,
            CASE WHEN log_outcome <> farm_outcome AND log_outcome <> 'incomplete' THEN 'outcome' END
        ) AS disagreement,
        *
    FROM paired
)
SELECT archive, build_id, disagreement, * EXCLUDE (archive, build_id, disagreement)
FROM judged
WHERE disagreement <> '';

COMMENT ON VIEW farm_disagreements IS
'Where do a log and the farm''s own table differ? One row per such build, and one per row of the farm with no log. What
a log does not show is no disagreement, nor is an incomplete log.';
COMMENT ON COLUMN farm_disagreements.archive IS 'The farm, as named by --archive.';
COMMENT ON COLUMN farm_disagreements.build_id IS 'The farm''s id.';
COMMENT ON COLUMN farm_disagreements.disagreement IS
    'no_log, or those of package, version, python, outcome that differ.';
COMMENT ON COLUMN farm_disagreements.built_at IS 'When the farm stored its row, in UTC.';
COMMENT ON COLUMN farm_disagreements.built_by IS 'The builder; 0 for a wheel imported by hand, which has no build log.';
COMMENT ON COLUMN farm_disagreements.log_package IS 'The package, as the log gives it.';
COMMENT ON COLUMN farm_disagreements.farm_package IS 'The package, as the farm gives it.';
COMMENT ON COLUMN farm_disagreements.log_version IS 'The version, as the log gives it.';
COMMENT ON COLUMN farm_disagreements.farm_version IS 'The version, as the farm gives it.';
COMMENT ON COLUMN farm_disagreements.log_python IS 'The Python, as the log gives it.';
COMMENT ON COLUMN farm_disagreements.abi_tag IS 'The builder''s ABI, as the farm gives it.';
COMMENT ON COLUMN farm_disagreements.log_outcome IS 'The outcome, as the log gives it.';
COMMENT ON COLUMN farm_disagreements.farm_outcome IS 'success or failure, as the farm gives it.';
COMMENT ON COLUMN farm_disagreements.log_id IS 'With run, the key in builds; NULL if there is no log.';
COMMENT ON COLUMN farm_disagreements.run IS 'Which build of the log.';
COMMENT ON COLUMN farm_disagreements.path IS 'The log''s file; with no log, the one that the farm''s row names.';
