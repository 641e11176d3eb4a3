-- How often do builds fail, by any mix of package, Python, platform, label, period and class? One row per group.
-- By class, the denominator is all finished builds of the group, so its classes add up to its rate.
-- The steps are macros of their own, since DuckDB 1.4 cannot read a WITH in a macro that DuckDB 2 has stored.
CREATE OR REPLACE MACRO _joined(dimensions) AS coalesce(list_aggregate(dimensions::VARCHAR[], 'string_agg', chr(10)), '');

CREATE OR REPLACE MACRO _label_keys(dimensions) AS regexp_extract_all(_joined(dimensions), '(?m)^label:(.+)$', 1);

CREATE OR REPLACE MACRO _asked_label(labels, key) AS CASE WHEN key IS NOT NULL THEN _label(labels, key) END;

CREATE OR REPLACE MACRO _counted(dimensions, since, until, ready_made) AS TABLE
SELECT
    CASE WHEN list_contains(dimensions, 'archive') THEN archive END AS archive,
    CASE WHEN list_contains(dimensions, 'package') THEN package END AS package,
    CASE WHEN list_contains(dimensions, 'python') THEN python END AS python,
    CASE
        WHEN list_contains(dimensions, 'day') THEN date
        WHEN list_contains(dimensions, 'week') THEN date_trunc('week', date)::DATE
        WHEN list_contains(dimensions, 'month') THEN date_trunc('month', date)::DATE
        WHEN list_contains(dimensions, 'quarter') THEN date_trunc('quarter', date)::DATE
        WHEN list_contains(dimensions, 'year') THEN date_trunc('year', date)::DATE
    END AS period,
    CASE WHEN list_contains(dimensions, 'error_class') THEN error_class END AS error_class,
    CASE WHEN list_contains(dimensions, 'platform') THEN platform END AS platform,
    CASE WHEN list_contains(dimensions, 'tool') THEN tool END AS tool,
    _asked_label(labels, _label_keys(dimensions)[1]) AS label,
    _asked_label(labels, _label_keys(dimensions)[2]) AS label_2,
    _asked_label(labels, _label_keys(dimensions)[3]) AS label_3,
    CASE WHEN list_contains(dimensions, 'backend') THEN backend END AS backend,
    CASE WHEN list_contains(dimensions, 'failed_phase') THEN failed_phase END AS failed_phase,
    CASE WHEN list_contains(dimensions, 'subject') THEN subject END AS subject,
    count(*) AS runs,
    count(*) FILTER (outcome = 'success') AS succeeded,
    count(*) FILTER (outcome = 'failure') AS failures,
    count(*) FILTER (builds.python IS NULL) AS unknown_python
FROM builds
WHERE (since IS NULL OR date >= since::DATE)
    AND (until IS NULL OR date <= until::DATE)
    AND (ready_made OR from_source IS DISTINCT FROM false)
GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13;

CREATE OR REPLACE MACRO _with_totals(dimensions, since, until, ready_made) AS TABLE
SELECT
    archive,
    package,
    python,
    period,
    error_class,
    (sum(runs) OVER all_classes)::BIGINT AS builds,
    (sum(succeeded) OVER all_classes)::BIGINT AS successes,
    failures,
    (sum(succeeded + failures) OVER all_classes)::BIGINT AS finished,
    sum(unknown_python) OVER all_pythons / sum(runs) OVER all_pythons AS unknown_python_share,
    platform,
    tool,
    label,
    label_2,
    label_3,
    backend,
    failed_phase,
    subject
FROM _counted(dimensions, since, until, ready_made)
WINDOW
    all_classes AS (PARTITION BY archive, package, python, period, platform, tool, label, label_2, label_3, backend),
    all_pythons AS (PARTITION BY archive, package, period, platform, tool, label, label_2, label_3, backend);

CREATE OR REPLACE MACRO failure_rates(dimensions, since := NULL, until := NULL, ready_made := true) AS TABLE
SELECT
    archive,
    package,
    python,
    period,
    error_class,
    builds,
    successes,
    failures,
    builds - finished AS incomplete,
    failures / nullif(finished, 0) AS failure_rate,
    _wilson(failures, finished, -1.959964e0) AS rate_low,
    _wilson(failures, finished, 1.959964e0) AS rate_high,
    unknown_python_share,
    platform,
    tool,
    label,
    label_2,
    label_3,
    backend,
    failed_phase,
    subject
FROM _with_totals(dimensions, since, until, ready_made)
WHERE CASE
    WHEN NOT regexp_full_match(
        _joined(dimensions),
        '((archive|package|python|error_class|failed_phase|subject|platform|tool|backend'
        || '|day|week|month|quarter|year|label:.+)(\n|$))*'
    ) OR len(_label_keys(dimensions)) > 3 THEN error(
        'failure_rates groups by archive, package, python, error_class, failed_phase, subject, platform, tool, backend, '
        || 'up to three of label:KEY, and day, week, month, quarter or year'
    )
    ELSE failures > 0 OR NOT regexp_matches(_joined(dimensions), '(?m)^(error_class|failed_phase|subject)$')
END
ORDER BY archive, package, period, platform, tool, label, label_2, label_3, backend,
    _python_order(python) NULLS LAST, failures DESC, error_class, failed_phase, subject;

COMMENT ON MACRO TABLE failure_rates IS
'How often do builds fail, by any mix of package, Python, platform, label, period and class? One row per group.

    FROM failure_rates([''python'', ''month''], since := ''2025-01-01'', until := ''2025-06-30'', ready_made := false)

The list holds any of archive, package, python, error_class, failed_phase, subject, platform, tool and backend, up to
three labels, as ''label:builder'', and a period: day, week, month, quarter or year (the shortest, if there are several).
An empty list gives the overall rate. since and until are days, both included; either one leaves out undated builds.
ready_made := false leaves out ready-made wheels, which count as successes and came and went with the farm''s policy.

The columns are archive, package, python, period (its first day) and error_class, then those of failure_rate_by_python,
then platform, tool, the values of the labels in the order asked (label, label_2 and label_3), backend, failed_phase and
subject. What was not asked for is NULL. By error_class, failed_phase or subject, failures are those of the row and the
other counts are those of the whole group, so that the rows add up to its rate. unknown_python_share is taken over all Pythons of the group.';
