CREATE TABLE fits (
    id INTEGER PRIMARY KEY,
    subject TEXT NOT NULL REFERENCES subjects,
    role INTEGER, -- 0 steers, 1 checks, NULL once replaced
    model TEXT NOT NULL,
    layer INTEGER NOT NULL,
    model_stamp TEXT NOT NULL, -- changes when the language model's files do
    data_digest TEXT NOT NULL,
    plain INTEGER NOT NULL, -- the paper's delays and ridge, with no prior
    courses BLOB NOT NULL,
    mean BLOB NOT NULL,
    deviation BLOB NOT NULL,
    test_r BLOB NOT NULL,
    cv_r BLOB NOT NULL,
    penalties BLOB NOT NULL,
    created TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    UNIQUE (subject, model, layer, model_stamp, data_digest, plain)
);

CREATE TABLE stabilities (
    steering INTEGER NOT NULL REFERENCES fits,
    checking INTEGER NOT NULL REFERENCES fits,
    by_voxel BLOB NOT NULL,
    PRIMARY KEY (steering, checking)
);
