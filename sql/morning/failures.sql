-- What the other files of this folder share. _day() is the day that is judged; NULL in a lake without dates.
CREATE TEMP TABLE _lapsed AS
SELECT * FROM _lapses() WHERE EXISTS (FROM acknowledgements WHERE until IS NULL);

CREATE TEMP VIEW _known AS
SELECT signature FROM acknowledgements ANTI JOIN _lapsed USING (signature) WHERE coalesce(until >= _day(), true);

-- An acknowledgement that has lapsed still covers the trouble that it was given for.
CREATE TEMP MACRO _is_known(failure_signature, failure_day) AS
coalesce(failure_signature IN (SELECT signature FROM _known), false)
OR coalesce(failure_day <= map_extract((SELECT map(list(signature), list(last_day)) FROM _lapsed), failure_signature)[1], false);

CREATE TEMP MACRO _sample(archive, build_id, log_id, run, path, package, version, evidence) AS {
    'archive': archive, 'build_id': build_id, 'log_id': log_id, 'run': run, 'path': path, 'package': package,
    'version': version, 'evidence': evidence
};

-- The failures of the last five weeks. One row per archive, day and signature.
CREATE TEMP VIEW _causes AS
SELECT *, _is_known(signature, date) AS known
FROM (
    SELECT
        archive, date, error_class, signature,
        count(*) AS failures,
        count(*) FILTER (farm_trouble) AS farm_failures,
        arg_max(_sample(archive, build_id, log_id, run, path, package, version, evidence), (log_id, run)) AS sample
    FROM _blamed()
    WHERE outcome = 'failure' AND (_day() IS NULL OR date BETWEEN _day() - 35 AND _day())
    GROUP BY archive, date, error_class, signature
);
