-- Which troubles were there, however many alerts each raised? One row per archive, cause and run of days.
CREATE OR REPLACE VIEW incidents AS
WITH members AS MATERIALIZED (
    FROM _incident_members()
),
by_day AS (
    SELECT archive, cause, episode, list(packages ORDER BY date) AS daily_packages
    FROM (SELECT archive, cause, episode, date, count(DISTINCT victim) AS packages FROM members GROUP BY ALL)
    GROUP BY archive, cause, episode
),
by_signature AS (
    SELECT
        archive, cause, episode,
        coalesce(list(signature ORDER BY alike DESC, signature) FILTER (signature IS NOT NULL), []) AS signatures,
        arg_max(latest, (signature IS NOT NULL, alike, latest.log_id)) AS sample
    FROM (
        SELECT
            archive, cause, episode, signature, count(*) AS alike,
            arg_max({'error_class': error_class, 'log_id': log_id, 'run': run}, (moment, log_id, run)) AS latest
        FROM members
        GROUP BY archive, cause, episode, signature
    )
    GROUP BY archive, cause, episode
),
whole AS (
    SELECT
        archive, cause, episode,
        min(date) AS first_day,
        max(date) AS last_day,
        count(DISTINCT victim) AS packages,
        count(*) AS failures,
        max(suspect) AS suspect,
        max(sick_builder) AS builder,
        string_split(concat_ws(
            ' ',
            CASE WHEN count(sick_builder) > 0 THEN 'sick_builder' END,
            CASE WHEN count(suspect) > 0 THEN 'suspect_requirement' END,
            CASE WHEN bool_or(spikes) THEN 'spike' END,
            CASE WHEN bool_or(is_new) THEN 'new_signature' END,
            CASE WHEN bool_or(regresses) THEN 'regression' END
        ), ' ') AS kinds,
        CASE
            WHEN NOT bool_or(rises) THEN NOT bool_or(is_unfixed)
            WHEN bool_or(farm_trouble OR spikes OR sick_builder IS NOT NULL) THEN min(days_since) >= _calm_days()
            ELSE min(days_since) >= 7
        END AS is_over,
        max(days_since) = 0 AS is_new
    FROM members
    GROUP BY archive, cause, episode
)
SELECT
    first_day,
    last_day,
    CASE WHEN is_over THEN 'over' WHEN is_new THEN 'new' ELSE 'ongoing' END AS state,
    sample.error_class, signatures, packages, suspect,
    archive, cause, kinds, builder, failures, daily_packages, sample.log_id, sample.run
FROM whole
JOIN by_day USING (archive, cause, episode)
JOIN by_signature USING (archive, cause, episode)
ORDER BY last_day DESC, packages DESC, archive, cause;

COMMENT ON VIEW incidents IS
'Which troubles were there, however many alerts each raised? One row per archive, cause and run of days. It joins the
spikes, new signatures, suspect requirements, sick builders and regressions that share a cause. A cause that comes back
is a new incident after seven days of builds without it, or after two if it spikes or is the farm''s own trouble.';
COMMENT ON COLUMN incidents.first_day IS 'The day of its first failure.';
COMMENT ON COLUMN incidents.last_day IS 'The day of its last.';
COMMENT ON COLUMN incidents.state IS
    'new if it began on the archive''s latest day, over after those calm days, else ongoing. Regressions alone go on until a release builds.';
COMMENT ON COLUMN incidents.error_class IS 'That of its commonest signature.';
COMMENT ON COLUMN incidents.signatures IS 'Its signatures, the commonest first. piplake show takes any of them.';
COMMENT ON COLUMN incidents.packages IS 'Distinct packages that it hit. A log that names none counts as one.';
COMMENT ON COLUMN incidents.suspect IS 'The build requirement that brought it, as setuptools 82.0.0; NULL if none stands out.';
COMMENT ON COLUMN incidents.archive IS 'The farm, as named by --archive.';
COMMENT ON COLUMN incidents.cause IS 'What its failures share: a suspect, a builder, a class, or a class and its subject or signature.';
COMMENT ON COLUMN incidents.kinds IS 'The kinds of alert that it joins, as piplake check names them.';
COMMENT ON COLUMN incidents.builder IS 'The sick builder, if there is one.';
COMMENT ON COLUMN incidents.failures IS 'Its failed builds.';
COMMENT ON COLUMN incidents.daily_packages IS 'How many packages it hit on each of its days, in order.';
COMMENT ON COLUMN incidents.log_id IS 'With run, the key in builds of the last failure with its commonest signature.';
COMMENT ON COLUMN incidents.run IS 'Which build of that log.';
