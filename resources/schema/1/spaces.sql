CREATE TABLE spaces (
    subject TEXT PRIMARY KEY REFERENCES subjects,
    digest TEXT NOT NULL, -- of the arrays
    arrays BLOB NOT NULL -- an .npz, compressed by zlib
);
