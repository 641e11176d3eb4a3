-- The macro hides that of the same name, so that the view incidents need not find its members again.
CREATE TEMP TABLE _members AS FROM _incident_members();
CREATE TEMP MACRO _incident_members() AS TABLE FROM _members;

-- One row per incident and kind of alert that it joins, with a sample. Once part of an incident is acknowledged, a few
-- stray failures do not keep its rise going.
CREATE TEMP TABLE _signs AS
WITH members AS MATERIALIZED (
    SELECT
        *,
        count(*) OVER (PARTITION BY archive, cause, episode, signature) AS alike,
        count(*) FILTER (known) OVER (PARTITION BY archive, cause, episode) AS known_failures,
        min(date) OVER (PARTITION BY archive, cause, episode) AS first_day
    FROM (SELECT *, _is_known(signature, date) AS known FROM _members)
),
signs AS (
    SELECT
        archive, cause, first_day, kind, known_failures,
        NOT bool_and(known) AND (
            known_failures = 0 OR kind IN ('new_signature', 'regression') OR count(*) FILTER (NOT known) >= _min_failures()
        ) AS needs_a_person,
        coalesce(list(DISTINCT signature) FILTER (known), []) AS known_signatures,
        unnest(arg_max(
            {'log_id': log_id, 'run': run, 'date': date, 'builder': sick_builder, 'requirement': suspect},
            (NOT known, signature IS NOT NULL, alike, date, log_id, run)
        ))
    FROM (
        SELECT *, unnest([
            CASE WHEN sick_builder IS NOT NULL THEN 'sick_builder' END,
            CASE WHEN suspect IS NOT NULL THEN 'suspect_requirement' END,
            CASE WHEN spikes THEN 'spike' END,
            CASE WHEN is_new THEN 'new_signature' END,
            CASE WHEN regresses AND is_unfixed THEN 'regression' END
        ]) AS kind
        FROM members
    )
    WHERE kind IS NOT NULL
    GROUP BY archive, cause, first_day, kind, known_failures
)
SELECT
    signs.*, failure.error_class, failure.signature,
    _sample(signs.archive, build_id, log_id, run, path, package, version, evidence) AS sample,
    incident
FROM signs
JOIN (FROM builds WHERE outcome = 'failure') AS failure USING (log_id, run)
JOIN (SELECT * EXCLUDE (log_id, run) FROM incidents) AS incident
    ON incident.archive = signs.archive AND incident.cause = signs.cause AND incident.first_day = signs.first_day
ORDER BY incident.state = 'over', incident.last_day DESC, incident.packages DESC, signs.archive, signs.cause;
