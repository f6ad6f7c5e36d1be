-- BLOB columns are NumPy arrays in .npy format, never pickled. Columns marked JSON hold JSON text.

CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL /* JSON */);
