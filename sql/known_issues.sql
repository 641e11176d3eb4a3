-- Which failures does somebody know about, and do they still happen? One row per acknowledged signature.
-- The end date is set against the lake's latest day, so that the answer does not depend on when it is asked.
CREATE OR REPLACE VIEW known_issues AS
WITH counted AS (
    SELECT
        signature,
        count(*) AS failures,
        count(DISTINCT package) AS packages,
        max(_trusted(date)) AS last_seen,
        arg_max(
            {'error_class': error_class, 'evidence': evidence}, (coalesce(_trusted(date), DATE '1970-01-01'), log_id, run)
        ) AS latest
    FROM builds
    SEMI JOIN acknowledgements USING (signature)
    WHERE outcome = 'failure'
    GROUP BY signature
)
SELECT
    signature,
    note,
    url,
    until,
    coalesce(failures, 0) AS failures,
    last_seen,
    coalesce(until < (SELECT max(_trusted(date)) FROM builds), lapses.last_day IS NOT NULL) AS expired,
    coalesce(packages, 0) AS packages,
    latest.error_class,
    latest.evidence,
    acknowledged_at
FROM acknowledgements
LEFT JOIN counted USING (signature)
LEFT JOIN _lapses() AS lapses USING (signature)
ORDER BY last_seen DESC NULLS LAST, failures DESC, signature;

COMMENT ON VIEW known_issues IS
'Which failures does somebody know about, and do they still happen? One row per signature given to piplake ack, until it
is removed.';
COMMENT ON COLUMN known_issues.signature IS 'As in builds.';
COMMENT ON COLUMN known_issues.note IS 'From --note.';
COMMENT ON COLUMN known_issues.url IS 'From --url: the address of a ticket.';
COMMENT ON COLUMN known_issues.until IS 'The last day on which it counts as known; NULL if none was given.';
COMMENT ON COLUMN known_issues.failures IS 'Failed runs with this signature, in all archives and at any time.';
COMMENT ON COLUMN known_issues.last_seen IS 'The day of the last.';
COMMENT ON COLUMN known_issues.expired IS
    'True once the lake has a build from a day after until; for a transient cause with no until, once that trouble is over.';
COMMENT ON COLUMN known_issues.packages IS 'Distinct packages among the failures.';
COMMENT ON COLUMN known_issues.error_class IS 'Their class.';
COMMENT ON COLUMN known_issues.evidence IS 'The line that shows the cause in the last.';
COMMENT ON COLUMN known_issues.acknowledged_at IS 'When piplake ack last changed it, in UTC.';
