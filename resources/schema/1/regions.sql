CREATE TABLE regions (
    subject TEXT NOT NULL REFERENCES subjects, name TEXT NOT NULL, voxels BLOB NOT NULL, PRIMARY KEY (subject, name)
);
