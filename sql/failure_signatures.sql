-- What are the biggest groups of like failures? One row per signature, with its latest build as a sample.
CREATE OR REPLACE VIEW failure_signatures AS
WITH counted AS (
    SELECT
        signature,
        count(*) AS failures,
        count(DISTINCT package) AS packages,
        min(_trusted(date)) AS first_seen,
        max(_trusted(date)) AS last_seen,
        arg_max(
            {
                'error_class': error_class, 'subject': subject, 'package': package, 'evidence': evidence,
                'evidence_line': evidence_line, 'log_id': log_id, 'run': run, 'path': path,
                'archive': archive, 'build_id': build_id
            },
            (coalesce(_trusted(date), DATE '1970-01-01'), coalesce(started_at, TIMESTAMP '1970-01-01'), log_id, run)
        ) AS latest
    FROM builds
    WHERE outcome = 'failure'
    GROUP BY signature
)
SELECT
    signature,
    latest.error_class,
    latest.error_class = 'unclassified' AS unclassified,
    failures,
    packages,
    first_seen,
    last_seen,
    latest.package,
    latest.subject,
    latest.evidence,
    latest.evidence_line,
    latest.log_id,
    latest.run,
    latest.path,
    latest.archive,
    latest.build_id
FROM counted
ORDER BY failures DESC, signature;

COMMENT ON VIEW failure_signatures IS
'What are the biggest groups of like failures, and which are unclassified? One row per signature, with its latest build
as a sample.';
COMMENT ON COLUMN failure_signatures.signature IS 'As in builds; NULL gathers failures that only the farm''s table tells of.';
COMMENT ON COLUMN failure_signatures.error_class IS 'The class of the group.';
COMMENT ON COLUMN failure_signatures.unclassified IS 'True if no rule knows the cause: the biggest deserve one.';
COMMENT ON COLUMN failure_signatures.failures IS 'Failed runs, retries included.';
COMMENT ON COLUMN failure_signatures.packages IS 'Distinct packages among them.';
COMMENT ON COLUMN failure_signatures.first_seen IS 'The day of the first dated one.';
COMMENT ON COLUMN failure_signatures.last_seen IS 'The day of the last.';
COMMENT ON COLUMN failure_signatures.package IS 'The sample''s package.';
COMMENT ON COLUMN failure_signatures.subject IS 'The sample''s subject.';
COMMENT ON COLUMN failure_signatures.evidence IS 'The sample''s line.';
COMMENT ON COLUMN failure_signatures.evidence_line IS 'Its line number in the unpacked log.';
COMMENT ON COLUMN failure_signatures.log_id IS 'The log, to look up in builds and events.';
COMMENT ON COLUMN failure_signatures.run IS 'Which build of the log.';
COMMENT ON COLUMN failure_signatures.path IS 'The sample''s log.';
COMMENT ON COLUMN failure_signatures.archive IS 'The sample''s farm.';
COMMENT ON COLUMN failure_signatures.build_id IS 'The farm''s id of the sample.';
