CREATE TABLE targets (
    id INTEGER PRIMARY KEY,
    subject TEXT NOT NULL REFERENCES subjects,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    voxels BLOB NOT NULL,
    voxel_weights BLOB NOT NULL,
    parts TEXT NOT NULL, -- JSON: the ids of a selective region's own region and its rivals
    UNIQUE (subject, name)
);

CREATE TABLE target_models (
    target INTEGER NOT NULL REFERENCES targets,
    fit INTEGER NOT NULL REFERENCES fits,
    test_r REAL,
    stability REAL,
    profile BLOB NOT NULL, -- its responses to a fixed sample of the catalogue
    weights BLOB NOT NULL,
    PRIMARY KEY (target, fit)
);

CREATE TABLE explanations (
    id INTEGER PRIMARY KEY,
    target INTEGER NOT NULL REFERENCES targets,
    sense INTEGER NOT NULL, -- 0 for the main one; a polysemantic target has more
    is_current INTEGER NOT NULL,
    fit INTEGER NOT NULL REFERENCES fits,
    text TEXT NOT NULL,
    avoid TEXT NOT NULL,
    status TEXT NOT NULL,
    author TEXT NOT NULL, -- the LLM's name, or "user"
    score REAL,
    checking_score REAL,
    evidence TEXT NOT NULL, -- JSON
    created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE UNIQUE INDEX current_explanations ON explanations (target, sense) WHERE is_current;
