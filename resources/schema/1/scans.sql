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
    created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE analyses (
    id INTEGER PRIMARY KEY,
    subject TEXT NOT NULL REFERENCES subjects,
    simulated INTEGER NOT NULL,
    result TEXT NOT NULL, -- JSON, with the scans, estimator and seed that it came from
    created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
