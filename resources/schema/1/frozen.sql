CREATE TABLE frozen_stories (
    id INTEGER PRIMARY KEY,
    story INTEGER NOT NULL REFERENCES stories,
    name TEXT NOT NULL,
    rehearsal INTEGER NOT NULL, -- kept only for the virtual participant, and no part of any plan
    digest TEXT NOT NULL, -- of the paragraphs
    voice TEXT NOT NULL, -- empty for a story that is read
    audio TEXT REFERENCES audio,
    paragraphs TEXT NOT NULL, -- JSON: text, aims, mode and key n-grams
    words TEXT NOT NULL, -- JSON: each word with its paragraph, onset and offset
    created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE UNIQUE INDEX frozen_names ON frozen_stories (name) WHERE NOT rehearsal;
CREATE TRIGGER frozen_stories_never_change BEFORE UPDATE ON frozen_stories
BEGIN SELECT RAISE(ABORT, 'a frozen story never changes'); END;
CREATE TRIGGER frozen_stories_are_kept BEFORE DELETE ON frozen_stories
BEGIN SELECT RAISE(ABORT, 'a frozen story is never deleted'); END;

-- Who is to be scanned with a frozen story: the subject it was written for, and any that it is shared with.
CREATE TABLE frozen_subjects (
    frozen INTEGER NOT NULL REFERENCES frozen_stories,
    subject TEXT NOT NULL REFERENCES subjects,
    targets TEXT NOT NULL, -- JSON: pairs of a target of the story and this subject's counterpart
    predictions BLOB, -- .npz
    PRIMARY KEY (frozen, subject)
);
CREATE TRIGGER frozen_subjects_never_change BEFORE UPDATE ON frozen_subjects
BEGIN SELECT RAISE(ABORT, 'frozen predictions never change'); END;

CREATE TABLE audio (
    sha256 TEXT PRIMARY KEY,
    ogg BLOB NOT NULL
);

-- A speaker's reading of one text of a story. The latest one counts.
CREATE TABLE narrations (
    id INTEGER PRIMARY KEY,
    story INTEGER NOT NULL REFERENCES stories,
    texts TEXT NOT NULL, -- their digest
    audio TEXT NOT NULL REFERENCES audio,
    words TEXT NOT NULL -- JSON, as in frozen_stories
);

CREATE TABLE plans (
    id INTEGER PRIMARY KEY,
    subject TEXT NOT NULL REFERENCES subjects,
    plan TEXT NOT NULL -- JSON: stories, test family, estimator, exclusion rules and seed
);
CREATE TRIGGER plans_never_change BEFORE UPDATE ON plans
BEGIN SELECT RAISE(ABORT, 'a plan never changes'); END;
CREATE TRIGGER plans_are_kept BEFORE DELETE ON plans
BEGIN SELECT RAISE(ABORT, 'a plan is never deleted'); END;
