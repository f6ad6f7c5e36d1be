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
