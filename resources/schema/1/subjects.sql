CREATE TABLE subjects (
    name TEXT PRIMARY KEY,
    folder TEXT NOT NULL,
    voxels INTEGER NOT NULL,
    problems TEXT NOT NULL, -- JSON
    digest TEXT NOT NULL -- of the runs, their words and which are held out
);

CREATE TABLE transcripts (
    digest TEXT PRIMARY KEY, words TEXT NOT NULL, onsets BLOB NOT NULL, offsets BLOB NOT NULL
);

CREATE TABLE runs (
    subject TEXT NOT NULL REFERENCES subjects,
    story TEXT NOT NULL,
    file TEXT NOT NULL, -- within the subject's folder
    stamp TEXT NOT NULL, -- changes when the file does
    tr REAL NOT NULL,
    first_row_time REAL NOT NULL,
    row_count INTEGER NOT NULL,
    word_count INTEGER NOT NULL,
    held_out INTEGER NOT NULL,
    transcript TEXT NOT NULL REFERENCES transcripts,
    PRIMARY KEY (subject, story)
);
