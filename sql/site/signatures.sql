-- One row per signature, with its failures on each day.
WITH days AS (
    SELECT signature, _trusted(date) AS day, count(*) AS failures, count(*) FILTER (package IS NULL) AS unnamed
    FROM builds
    WHERE outcome = 'failure' AND signature IS NOT NULL
    GROUP BY signature, day
),
totals AS (
    SELECT
        signature, sum(failures)::BIGINT AS failures, sum(unnamed)::BIGINT AS unnamed,
        min(day) AS first_seen, max(day) AS last_seen,
        coalesce(list({'day': day, 'failures': failures}) FILTER (day IS NOT NULL), []) AS days
    FROM days
    GROUP BY signature
)
SELECT totals.*, sample
FROM totals
JOIN signature_samples USING (signature)
JOIN accounts USING (log_id, run);
