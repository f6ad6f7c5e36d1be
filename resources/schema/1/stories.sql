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
