-- A database as format version 1 stores it, after loading this file as /exports/march.csv:
--   device,converted\nphone,1\ndesktop,0\n
-- Every later release must open it and add to it. Never edit this: add a file for a new version.
CREATE TABLE _sqlkpi_format AS SELECT 1 AS version;

CREATE TABLE visits (device VARCHAR, converted BIGINT);
INSERT INTO visits VALUES ('phone', 1), ('desktop', 0);

CREATE TABLE _sqlkpi_files (
    table_name VARCHAR, path VARCHAR, part VARCHAR, digest VARCHAR, first_row BIGINT,
    row_count BIGINT, column_types VARCHAR, fingerprint VARCHAR, loaded_at TIMESTAMPTZ
);
INSERT INTO _sqlkpi_files VALUES (
    'visits', '/exports/march.csv', '',
    '72c7115aa1753f32f27e7ba871dc50798017ae7f8632e75be6193cdf73eaadfd', 0, 2,
    '{"device": "VARCHAR", "converted": "BIGINT"}',
    'c0eedff8f509208d45fc5d6097faefeb8bd332d1c9e29841e375240330e5cd0a',
    '2026-04-01 03:00:00+00'
);
