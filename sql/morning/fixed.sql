-- What built again in the last week. One row per release and class, with its Pythons; real cures before the flaky.
SELECT
    archive, package, built_version AS version, error_class, changed, flaky,
    list(coalesce(python, 'unknown') ORDER BY _python_order(python)) AS pythons,
    min(failed_on) AS failed_on, max(built_on) AS built_on, max(days) AS days
FROM (
    SELECT DISTINCT ON (archive, package, built_version, error_class, changed, python) *
    FROM recoveries
    WHERE built_on > _day() - 7 OR _day() IS NULL
    ORDER BY built_on DESC, days DESC
)
GROUP BY ALL
ORDER BY flaky, built_on DESC, days DESC, package, version, archive, error_class, changed;
