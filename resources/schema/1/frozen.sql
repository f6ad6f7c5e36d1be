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
