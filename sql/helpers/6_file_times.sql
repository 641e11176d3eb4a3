-- When each log's file was last written, in UTC. If another log has taken its path, when it was read.
CREATE OR REPLACE MACRO _file_times() AS TABLE
SELECT log_id, coalesce(make_timestamp(mtime_ns // 1000), started_at) AS written_at
FROM logs
LEFT JOIN (SELECT ingest_id, started_at FROM ingests) USING (ingest_id)
WHERE status = 'ingested';
