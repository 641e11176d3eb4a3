-- Regressions that have no later fix and are not acknowledged. One row per archive, release and class.
-- It lists the Pythons, and describes the oldest of them.
SELECT
    archive, date, package, version, error_class,
    list(python) OVER release AS pythons,
    kind AS regression_kind, built_version, built_python,
    coalesce(changed_requirements, []) AS changed_requirements,
    CASE WHEN signature IS NULL THEN [] ELSE [signature] END AS signatures,
    _sample(archive, build_id, log_id, run, path, package, version, evidence) AS sample
FROM (
    SELECT DISTINCT ON (archive, package, version, python) *
    FROM regressions
    WHERE fixed_in IS NULL AND NOT _is_known(signature, date)
    ORDER BY archive, package, version, python, kind
)
WINDOW release AS (
    PARTITION BY archive, package, version, error_class ORDER BY _python_order(python), python
    ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
)
QUALIFY row_number() OVER release = 1
ORDER BY _trusted(date) DESC NULLS LAST, package, version, archive, error_class;
