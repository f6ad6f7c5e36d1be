CREATE TABLE subjects (
    name TEXT PRIMARY KEY,
    folder TEXT NOT NULL,
    voxels INTEGER NOT NULL,
    problems TEXT NOT NULL, -- JSON: why each recording that is left out is so
    digest TEXT NOT NULL, -- of the runs, their words and which are held out
    test_stories TEXT NOT NULL, -- JSON: those chosen, whether usable at present or not
    plan TEXT NOT NULL -- JSON: every recording that was found, and how it is read
);

CREATE TABLE transcripts (
    digest TEXT PRIMARY KEY, words TEXT NOT NULL, onsets BLOB NOT NULL, offsets BLOB NOT NULL
);

-- One for each story in use: a recording, or the mean of its repeats.
CREATE TABLE runs (
    subject TEXT NOT NULL REFERENCES subjects,
    story TEXT NOT NULL,
    file TEXT NOT NULL, -- of the first recording, from the subject's folder
    stamp TEXT NOT NULL, -- changes when the responses do
    array_name TEXT NOT NULL, -- where the file is read as it is; empty if the responses are prepared into the cache
    repeats INTEGER NOT NULL,
    tr REAL NOT NULL,
    first_row_time REAL NOT NULL,
    row_count INTEGER NOT NULL,
    word_count INTEGER NOT NULL,
    held_out INTEGER NOT NULL,
    transcript TEXT NOT NULL REFERENCES transcripts,
    PRIMARY KEY (subject, story)
);

CREATE TABLE checks (
    subject TEXT PRIMARY KEY REFERENCES subjects,
    digest TEXT NOT NULL, -- of what was checked
    findings TEXT NOT NULL, -- JSON
    ceiling BLOB -- by voxel, where a test story has repeats
);
