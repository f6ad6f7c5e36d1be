CREATE TABLE scans (
    id INTEGER PRIMARY KEY,
    frozen INTEGER NOT NULL REFERENCES frozen_stories,
    subject TEXT NOT NULL REFERENCES subjects,
    simulated INTEGER NOT NULL,
    is_current INTEGER NOT NULL,
    source TEXT NOT NULL, -- the file, or how it was simulated
    stamp TEXT NOT NULL,
    tr REAL NOT NULL,
    first_row_time REAL NOT NULL,
    targets TEXT NOT NULL, -- JSON: the target of each column
    responses BLOB NOT NULL, -- rows × targets
    checks TEXT NOT NULL, -- JSON: its log and motion, and how it compares with the training runs
    details BLOB NOT NULL, -- arrays: logged word times, framewise displacement, slices of the mean image
    created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);

-- The latest of a scan counts. The earlier ones are the record.
CREATE TABLE scan_decisions (
    id INTEGER PRIMARY KEY,
    scan INTEGER NOT NULL REFERENCES scans,
    excluded INTEGER, -- NULL leaves it to the plan's rules
    reason TEXT NOT NULL,
    created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE analyses (
    id INTEGER PRIMARY KEY,
    subject TEXT NOT NULL REFERENCES subjects,
    simulated INTEGER NOT NULL,
    stories TEXT NOT NULL, -- JSON: the frozen stories of its runs
    result TEXT NOT NULL, -- JSON, with the scans, estimator and seed that it came from
    created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE contrast_maps (
    source TEXT PRIMARY KEY, -- a digest of the scans, aims and estimator
    subject TEXT NOT NULL REFERENCES subjects,
    simulated INTEGER NOT NULL,
    plan INTEGER NOT NULL,
    levels BLOB NOT NULL, -- aims × voxels, one byte each
    steps BLOB NOT NULL -- σ a level, for each aim
);
