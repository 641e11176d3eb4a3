-- Every dated failure, with the cause that it shares with others and the alerts that it is part of.
-- A cause is the farm's trouble of one class, a sick builder, a suspect requirement, a class's subject, or a signature.
CREATE OR REPLACE MACRO _alarms() AS TABLE
WITH spikes AS MATERIALIZED (
    SELECT archive, date, kind, error_class, signature FROM error_spikes
),
suspects AS (
    SELECT signature, requirement || ' ' || version AS suspect, min(_trusted(date)) AS suspect_since
    FROM _suspected()
    GROUP BY signature, suspect
),
regressed AS (
    SELECT archive, package, version, error_class, bool_or(fixed_in IS NULL) AS is_unfixed
    FROM regressions
    GROUP BY archive, package, version, error_class
),
failures AS (
    SELECT
        archive, date, error_class, signature, subject, package, version, farm_trouble, builder, log_id, run,
        coalesce(started_at, date::TIMESTAMP) AS moment
    FROM _with_builders()
    WHERE outcome = 'failure' AND _trusted(date) IS NOT NULL
),
marked AS (
    SELECT
        failures.*,
        suspect,
        CASE WHEN NOT farm_trouble THEN is_unfixed END AS is_unfixed,
        coalesce(is_sick, false) AS is_sick,
        coalesce(class_spikes, false) AS class_spikes,
        coalesce(is_spread, false) AS is_spread,
        coalesce(signature_spikes, false) AS signature_spikes,
        coalesce(failures.date <= news.date, false) AS is_new,
        CASE
            -- A full disk cuts some logs before they show it.
            WHEN farm_trouble AND error_class = 'unclassified' AND has_full_disk THEN 'disk_full'
            WHEN farm_trouble THEN error_class
            WHEN suspect IS NOT NULL THEN suspect
            WHEN is_sick THEN 'builder ' || builder
            WHEN subject IS NOT NULL AND error_class <> 'setup_error' THEN error_class || ' (' || subject || ')'
            ELSE concat_ws(' ', error_class, signature)
        END AS own_cause
    FROM failures
    LEFT JOIN regressed USING (archive, package, version, error_class)
    LEFT JOIN (
        SELECT archive, date, builder, true AS is_sick FROM builder_health WHERE suspect
    ) USING (archive, date, builder)
    LEFT JOIN (
        SELECT archive, date, error_class, bool_or(kind = 'class') AS class_spikes, bool_and(kind = 'class') AS is_spread
        FROM spikes
        GROUP BY archive, date, error_class
    ) USING (archive, date, error_class)
    LEFT JOIN (
        SELECT archive, date, signature, true AS signature_spikes FROM spikes WHERE kind = 'signature'
    ) USING (archive, date, signature)
    LEFT JOIN (
        SELECT DISTINCT archive, date, true AS has_full_disk FROM builds WHERE error_class = 'disk_full'
    ) USING (archive, date)
    LEFT JOIN (SELECT archive, signature, date FROM _new_signatures()) AS news USING (archive, signature)
    ASOF LEFT JOIN suspects ON suspects.signature = failures.signature AND failures.date >= suspect_since
),
shares AS (
    SELECT
        *,
        count(*) OVER (PARTITION BY archive, date, error_class, own_cause) AS alike_in_class,
        count(*) OVER (PARTITION BY archive, date, error_class) AS in_class,
        count(*) OVER (PARTITION BY archive, date, builder, own_cause) AS alike_on_builder
    FROM marked
    WHERE class_spikes OR is_sick
),
-- A class's spike, or a builder's sickness, belongs to its commonest cause. A spike that has none is a cause itself.
attributed AS (
    SELECT
        * EXCLUDE (alike_in_class, in_class, alike_on_builder),
        class_spikes AND 2 * alike_in_class >= in_class AS leads_spike,
        is_spread AND 2 * max(alike_in_class) OVER (PARTITION BY archive, date, error_class) < in_class AS shares_spike,
        is_sick AND alike_on_builder = max(alike_on_builder) OVER (PARTITION BY archive, date, builder) AS leads_sickness
    FROM shares
    UNION ALL
    SELECT *, false, false, false FROM marked WHERE NOT (class_spikes OR is_sick)
)
SELECT
    archive, date, error_class, signature, package, version, farm_trouble, log_id, run, moment, suspect, is_unfixed,
    CASE WHEN shares_spike AND suspect IS NULL AND NOT is_sick THEN error_class ELSE own_cause END AS cause,
    CASE WHEN leads_sickness THEN builder END AS sick_builder,
    signature_spikes OR leads_spike OR shares_spike AS spikes,
    is_new
FROM attributed;
