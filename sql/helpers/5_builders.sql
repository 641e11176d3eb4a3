-- A label's value, or NULL. DuckDB 1.1 gives a list for labels[key].
CREATE OR REPLACE MACRO _label(labels, key) AS map_extract(labels, key)[1];

-- Every build with its builder: the label, else the farm's number, of which 0 means a wheel imported by hand.
CREATE OR REPLACE MACRO _with_builders() AS TABLE
SELECT _blamed.*, coalesce(_label(labels, 'builder'), built_by::VARCHAR) AS builder
FROM _blamed() AS _blamed
LEFT JOIN (SELECT archive, build_id, built_by FROM farm_builds WHERE built_by <> 0) USING (archive, build_id);
