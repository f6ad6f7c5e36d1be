-- BLOB columns are NumPy arrays in .npy format, never pickled. Columns marked JSON hold JSON text.

CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL /* JSON */);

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

CREATE TABLE fits (
    id INTEGER PRIMARY KEY,
    subject TEXT NOT NULL REFERENCES subjects,
    role INTEGER, -- 0 steers, 1 checks, NULL once replaced
    model TEXT NOT NULL,
    layer INTEGER NOT NULL,
    model_stamp TEXT NOT NULL, -- changes when the language model's files do
    data_digest TEXT NOT NULL,
    mean BLOB NOT NULL,
    deviation BLOB NOT NULL,
    test_r BLOB NOT NULL,
    cv_r BLOB NOT NULL,
    penalties BLOB NOT NULL,
    created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    UNIQUE (subject, model, layer, model_stamp, data_digest)
);

CREATE TABLE stabilities (
    steering INTEGER NOT NULL REFERENCES fits,
    checking INTEGER NOT NULL REFERENCES fits,
    by_voxel BLOB NOT NULL,
    PRIMARY KEY (steering, checking)
);

CREATE TABLE regions (
    subject TEXT NOT NULL REFERENCES subjects, name TEXT NOT NULL, voxels BLOB NOT NULL, PRIMARY KEY (subject, name)
);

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

CREATE TABLE stories (
    id INTEGER PRIMARY KEY,
    subject TEXT NOT NULL REFERENCES subjects,
    name TEXT NOT NULL UNIQUE,
    recipe TEXT NOT NULL, -- JSON: design, style, mode, seed and length
    created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE paragraphs (
    id INTEGER PRIMARY KEY,
    story INTEGER NOT NULL REFERENCES stories,
    position INTEGER, -- NULL once taken out of the story
    unit INTEGER, -- paragraphs that the design keeps together share one
    version INTEGER REFERENCES versions, -- NULL until written
    aims TEXT NOT NULL, -- JSON: the targets that it should drive, each with its explanation
    approved INTEGER NOT NULL DEFAULT 0,
    locked INTEGER NOT NULL DEFAULT 0,
    note TEXT NOT NULL DEFAULT ''
);
CREATE INDEX paragraphs_of_story ON paragraphs (story);

CREATE TABLE versions (
    id INTEGER PRIMARY KEY,
    paragraph INTEGER NOT NULL REFERENCES paragraphs,
    parent INTEGER REFERENCES versions,
    text TEXT NOT NULL,
    author TEXT NOT NULL,
    mode TEXT NOT NULL,
    drive REAL, -- when it was last scored within its story
    checking_drive REAL,
    created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE INDEX versions_of_paragraph ON versions (paragraph);

CREATE TABLE story_scores (
    story INTEGER PRIMARY KEY REFERENCES stories,
    digest TEXT NOT NULL, -- of the text, aims and fits that were scored
    arrays BLOB NOT NULL -- .npz
);

-- Search sends one long conversation hundreds of times, so it is stored once.
CREATE TABLE conversations (
    id INTEGER PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    messages BLOB NOT NULL -- zlib-compressed JSON: the long parts of a request
);

CREATE TABLE exchanges (
    digest TEXT PRIMARY KEY, -- of the LLM's name and the request
    llm TEXT NOT NULL,
    conversation INTEGER NOT NULL REFERENCES conversations,
    request BLOB NOT NULL, -- zlib-compressed JSON: the rest of it
    reply TEXT NOT NULL,
    complete INTEGER NOT NULL,
    prompt_tokens INTEGER NOT NULL,
    reply_tokens INTEGER NOT NULL,
    created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE frozen_stories (
    id INTEGER PRIMARY KEY,
    story INTEGER NOT NULL REFERENCES stories,
    name TEXT NOT NULL UNIQUE,
    digest TEXT NOT NULL, -- of the paragraphs
    paragraphs TEXT NOT NULL, -- JSON: text, aims and mode
    words TEXT NOT NULL, -- JSON: each word with its paragraph, onset and offset
    created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE TRIGGER frozen_stories_never_change BEFORE UPDATE ON frozen_stories
BEGIN SELECT RAISE(ABORT, 'a frozen story never changes'); END;
CREATE TRIGGER frozen_stories_are_kept BEFORE DELETE ON frozen_stories
BEGIN SELECT RAISE(ABORT, 'a frozen story is never deleted'); END;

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
