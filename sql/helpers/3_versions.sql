-- Every version in the lake, ranked as PEP 440 orders them. Parsing each once is far cheaper than once a build.
-- Text that is no such version ranks below all that is.
CREATE OR REPLACE MACRO _versions() AS TABLE
WITH spellings AS (
    SELECT version FROM builds UNION SELECT version FROM requirements
),
parsed AS (
    SELECT
        version,
        regexp_extract(
            lower(trim(version)),
            '^v?(?:(\d+)!)?(\d+(?:\.\d+)*)'
            || '(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d*))?'
            || '(-\d+|[-_.]?(?:post|rev|r)[-_.]?\d*)?'
            || '([-_.]?dev[-_.]?\d*)?'
            || '(?:\+([a-z0-9]+(?:[-_.][a-z0-9]+)*))?$',
            ['epoch', 'release', 'pre', 'pre_number', 'post', 'dev', 'local']
        ) AS part
    FROM spellings
),
keyed AS (
    SELECT
        version,
        coalesce(part.release <> '', false) AS is_valid,
        TRY_CAST('0' || part.epoch AS HUGEINT) AS epoch,
        -- 1.0 and 1.0.0 are the same version.
        TRY_CAST(string_split(regexp_replace(part.release, '(\.0+)+$', ''), '.') AS HUGEINT[]) AS numbers,
        CASE
            WHEN part.pre IN ('a', 'alpha') THEN 1
            WHEN part.pre IN ('b', 'beta') THEN 2
            WHEN part.pre <> '' THEN 3
            WHEN part.post = '' AND part.dev <> '' THEN 0
            ELSE 4
        END AS stage,
        TRY_CAST('0' || part.pre_number AS HUGEINT) AS pre,
        CASE WHEN part.post = '' THEN -1 ELSE TRY_CAST('0' || regexp_extract(part.post, '\d+') AS HUGEINT) END AS post,
        CASE WHEN part.dev = '' THEN NULL ELSE TRY_CAST('0' || regexp_extract(part.dev, '\d+') AS HUGEINT) END AS dev,
        -- Numbers in a local label are padded so that they sort as text, and marked so that they follow words.
        regexp_replace(
            regexp_replace(translate(part.local, '-_', '..'), '\b(\d+)\b', '~' || repeat('0', 20) || '\1', 'g'),
            '~0*(\d{20})\b', '~\1', 'g'
        ) AS label
    FROM parsed
)
SELECT
    version,
    is_valid,
    dense_rank() OVER (
        ORDER BY is_valid, epoch NULLS FIRST, numbers, stage, pre, post, dev NULLS LAST, label,
            CASE WHEN is_valid THEN '' ELSE version END
    ) AS version_rank
FROM keyed;

-- A number that puts Python 3.9 before 3.10.
CREATE OR REPLACE MACRO _python_order(python) AS
TRY_CAST(split_part(python, '.', 1) AS INTEGER) * 1000 + TRY_CAST(split_part(python, '.', 2) AS INTEGER);
