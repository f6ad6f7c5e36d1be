-- Search sends one long conversation hundreds of times, so it is stored once.

CREATE TABLE conversations (
    id INTEGER PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    messages BLOB NOT NULL -- zlib-compressed JSON: the messages and the favoured words
);

-- Where this is set, the exchange's request holds only the rest.
ALTER TABLE exchanges ADD COLUMN conversation INTEGER REFERENCES conversations;
