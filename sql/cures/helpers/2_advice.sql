-- As in advice/facts.py: log text enters a command only as a plain word.
CREATE OR REPLACE MACRO _plain(word) AS
CASE WHEN regexp_full_match(word, '[A-Za-z0-9][A-Za-z0-9._+-]{0,99}') THEN word ELSE '' END;

CREATE OR REPLACE MACRO _normalised(name) AS lower(regexp_replace(name, '[-_.]+', '-', 'g'));

CREATE OR REPLACE MACRO _yes(holds) AS CASE WHEN holds THEN 'yes' ELSE '' END;

CREATE OR REPLACE MACRO _age_of_pip(version, excerpt) AS
CASE
    WHEN version IS NULL OR NOT regexp_matches(version, '^\d{1,4}\.\d') THEN CASE
        WHEN regexp_matches(excerpt, 'Downloading/unpacking |setup\.py \(path:|[Cc]ommand .?python setup\.py egg_info|Storing \w+ log')
            THEN 'unisolated'
        ELSE ''
    END
    WHEN _python_order(regexp_extract(version, '^\d+\.\d{1,4}')) >= 25003 THEN 'new'
    WHEN _python_order(regexp_extract(version, '^\d+\.\d{1,4}')) >= 19000 THEN 'old'
    ELSE 'unisolated'
END;

-- Every failure with its advice. The columns are the facts of advice/facts.py, and lake/advice_sql.py writes the
-- expressions that start with a dollar sign from the same data files as that code reads.
CREATE OR REPLACE MACRO _advised() AS TABLE
WITH shown AS (
    SELECT
        log_id, run, error_class, transient,
        _age_of_pip(pip_version, excerpt) AS pip,
        system AS shown_system,
        _distro(labels) AS distro,
        coalesce(rule_id, '') AS rule_id,
        coalesce(evidence, '') AS evidence,
        coalesce(evidence, '') || chr(10) || coalesce(excerpt, '') AS text,
        coalesce(confidence, '') AS confidence,
        coalesce(platform, '') AS platform,
        coalesce(subject, '') AS subject,
        coalesce(tool, 'pip') AS tool,
        _plain(package) AS package,
        _plain(version) AS version,
        _plain(python) AS python,
        _plain(backend) AS backend,
        _plain(failed_requirement) AS requirement,
        _yes((cut OR log_outcome = 'incomplete') AND error_class = 'unclassified') AS cut_off
    FROM builds
    WHERE outcome = 'failure'
),
placed AS (
    SELECT *, _system(shown_system, tool, platform, text, distro) AS system, lower(subject) AS lower_subject FROM shown
),
facts AS (
    SELECT
        placed.*,
        CASE WHEN package <> '' AND placed.version <> '' THEN package || '==' || placed.version ELSE '' END AS release,
        coalesce(nullif(placed.requirement, ''), nullif(package, ''), 'PACKAGE') AS culprit,
        _yes(placed.requirement NOT IN ('', package) AND transient IS NOT TRUE) AS blocked,
        _yes(_normalised(placed.subject) = coalesce(nullif(placed.requirement, ''), nullif(package, ''))) AS own_module,
        coalesce(projects.project, _normalised(_plain(placed.subject))) AS project,
        coalesce(nullif(_plain(suspected.requirement), '') || '<' || nullif(_plain(suspected.version), ''), '') AS suspect,
        coalesce(
            CASE system
                WHEN 'debian' THEN apt_package
                WHEN 'fedora' THEN fedora
                WHEN 'alpine' THEN alpine
                WHEN 'arch' THEN arch
                WHEN 'macos' THEN macos
                WHEN 'conda' THEN conda
            END, ''
        ) AS system_package
    FROM placed
    LEFT JOIN _suspected() AS suspected USING (log_id, run)
    LEFT JOIN _projects() AS projects ON lower(projects.name) = lower_subject
    LEFT JOIN _apt_packages() AS apt ON apt.error_class = placed.error_class AND lower(apt.subject) = lower_subject
    LEFT JOIN _other_systems() ON debian = apt_package
),
cured AS (
    SELECT *, coalesce($cure, ['', '', '']) AS cure FROM facts
)
SELECT
    * EXCLUDE (cure, text, evidence),
    cure[1] AS kind,
    cure[2] AS action,
    cure[3] AS wanted
FROM cured;

-- The commands for a row of _advised, on one line. Those that name a newer release cure no open failure, and are left out.
CREATE OR REPLACE MACRO _command(
    action, wanted, tool, system, distro, pip, package, version, release, blocked, with_backend, newer
) AS
CASE WHEN action NOT IN ('', 'newer') THEN nullif($command, '') END;

CREATE OR REPLACE MACRO _with_backend(wanted, backend_project) AS
concat_ws(
    ' ',
    nullif(CASE WHEN backend_project = '' THEN 'setuptools' ELSE backend_project END, wanted),
    nullif(CASE WHEN backend_project IN ('', 'setuptools') THEN 'wheel' END, wanted),
    wanted
);
