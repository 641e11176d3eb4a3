-- What built again, after how long, and what had changed? One row per run of like failures that one build ended.
-- What only one of the two logs shows is no change.
CREATE OR REPLACE MACRO _change(name, before, after) AS
CASE WHEN before <> after THEN name || ' ' || before || ' → ' || after END;

CREATE OR REPLACE VIEW recoveries AS
WITH details AS NOT MATERIALIZED (
    SELECT
        log_id, run, archive, package, version, python, platform, pip_version, tool, backend, date, build_id, outcome,
        error_class, subject, failed_requirement, signature, survived_class, farm_trouble
    FROM _blamed()
),
ended AS MATERIALIZED (
    SELECT
        cure.log_id AS built_log_id, cure.run AS built_run,
        count(*) AS failures,
        min(_trusted(date)) AS failed_on,
        unnest(arg_max({'log_id': log_id, 'run': run}, sequence))
    FROM _cured()
    JOIN (SELECT log_id, run, error_class, date FROM builds WHERE outcome = 'failure') USING (log_id, run)
    GROUP BY built_log_id, built_run, error_class
),
installed AS (
    SELECT
        failed_log_id, failed_run, name,
        max(version) FILTER (has_failed) AS before,
        max(version) FILTER (NOT has_failed) AS after
    FROM (
        SELECT log_id AS failed_log_id, run AS failed_run, unnest([true, false]) AS has_failed,
            unnest([ended.log_id, built_log_id]) AS log_id, unnest([ended.run, built_run]) AS run
        FROM ended
    )
    JOIN requirements USING (log_id, run)
    GROUP BY failed_log_id, failed_run, name
),
requirement_changes AS (
    SELECT
        failed_log_id AS log_id, failed_run AS run,
        string_agg(_change(name, coalesce(before, 'none'), coalesce(after, 'none')), ', ' ORDER BY name) AS requirements
    FROM installed
    GROUP BY failed_log_id, failed_run
    HAVING count(before) > 0 AND count(after) > 0
),
compared AS (
    SELECT
        ended.*,
        failed.* EXCLUDE (log_id, run, python),
        built.python,
        built.version AS built_version,
        _trusted(built.date) AS built_on,
        built.build_id AS built_build_id,
        nullif(concat_ws(
            ', ',
            _change('release', failed.version, built.version),
            requirements,
            _change('pip', failed.pip_version, built.pip_version),
            _change('tool', failed.tool, built.tool),
            _change('backend', failed.backend, built.backend)
        ), '') AS differences,
        -- No log shows what was installed on the builder, but a build that lacked it and now works does.
        CASE
            WHEN failed.version IS DISTINCT FROM built.version OR failed.farm_trouble THEN NULL
            WHEN failed.error_class IN (
                'missing_header', 'missing_library', 'missing_tool', 'missing_module', 'dependency_unresolved'
            ) AND built.survived_class IS NULL THEN failed.subject || ' is there now'
        END AS supplied
    FROM ended
    JOIN (FROM details WHERE outcome = 'failure') AS failed USING (log_id, run)
    JOIN (FROM details WHERE outcome = 'success') AS built ON built.log_id = built_log_id AND built.run = built_run
    LEFT JOIN requirement_changes
        ON requirement_changes.log_id = ended.log_id AND requirement_changes.run = ended.run
)
SELECT
    package, python, error_class, failed_on, built_on,
    built_on - failed_on AS days,
    coalesce(differences, supplied) AS changed,
    changed IS NULL AS flaky,
    archive, version, built_version, failures, signature, build_id, log_id, run, built_build_id, built_log_id, built_run
FROM compared
ORDER BY built_on DESC NULLS LAST, archive, package, _python_order(python), error_class, log_id, run;

COMMENT ON VIEW recoveries IS
'What built again, after how long, and what had changed? One row per failure that a later build cured; failures of one
class that the same build ended make one row. The cure is the first success of that release or a higher one, on the same
Python and platform. Only the same release cures a transient failure.';
COMMENT ON COLUMN recoveries.package IS 'Normalised as in PEP 503.';
COMMENT ON COLUMN recoveries.python IS 'The Python on which it built again.';
COMMENT ON COLUMN recoveries.error_class IS 'Why it had failed.';
COMMENT ON COLUMN recoveries.failed_on IS 'The day of the first of these failures.';
COMMENT ON COLUMN recoveries.built_on IS 'The day of the build that worked.';
COMMENT ON COLUMN recoveries.days IS 'built_on - failed_on.';
COMMENT ON COLUMN recoveries.changed IS
    'What differs from the last failure, in words: release, build requirements, tool, or what was missing. NULL if nothing.';
COMMENT ON COLUMN recoveries.flaky IS 'True if the logs show no change: the same build failed, and then worked.';
COMMENT ON COLUMN recoveries.archive IS 'The farm, as named by --archive.';
COMMENT ON COLUMN recoveries.version IS 'The release that failed last.';
COMMENT ON COLUMN recoveries.built_version IS 'The release that built.';
COMMENT ON COLUMN recoveries.failures IS 'How many failures it ended.';
COMMENT ON COLUMN recoveries.signature IS 'That of the last failure.';
COMMENT ON COLUMN recoveries.build_id IS 'The farm''s id of the last failure.';
COMMENT ON COLUMN recoveries.log_id IS 'With run, the last failure''s key in builds.';
COMMENT ON COLUMN recoveries.run IS 'Which build of that log.';
COMMENT ON COLUMN recoveries.built_build_id IS 'The farm''s id of the build that worked.';
COMMENT ON COLUMN recoveries.built_log_id IS 'With built_run, its key in builds.';
COMMENT ON COLUMN recoveries.built_run IS 'Which build of that log.';
