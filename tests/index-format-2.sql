-- An index of format 2, which every release must open. Keyframes hold words in place of JPEG.
PRAGMA application_id = 1128549705;
PRAGMA user_version = 2;
CREATE TABLE settings (name TEXT PRIMARY KEY, value);
INSERT INTO settings VALUES ('scorer', 'model google/siglip-base-patch16-224');
INSERT INTO settings VALUES ('scale', 'logit');
INSERT INTO settings VALUES ('concepts', '["car", "road"]');
INSERT INTO settings VALUES ('rate', 1.0);
INSERT INTO settings VALUES ('background', X'00000000000000000000803F');
INSERT INTO settings VALUES ('method', 'none');
INSERT INTO settings VALUES ('model', NULL);
INSERT INTO settings VALUES ('learned', NULL);
INSERT INTO settings VALUES ('learned_from', 3);
INSERT INTO settings VALUES ('stale', 0);
CREATE TABLE concepts (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
INSERT INTO concepts VALUES (0, 'car');
INSERT INTO concepts VALUES (1, 'road');
CREATE TABLE videos (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, fingerprint TEXT NOT NULL,
        width INTEGER NOT NULL, absent REAL);
INSERT INTO videos VALUES (1, 'b.mp4', 'b', 4, NULL);
INSERT INTO videos VALUES (2, 'a.mp4', 'a', 4, NULL);
CREATE TABLE shots (
        id INTEGER PRIMARY KEY, video INTEGER NOT NULL REFERENCES videos,
        number INTEGER NOT NULL, step, start REAL, end REAL, UNIQUE (video, number));
INSERT INTO shots VALUES (1, 1, 0, NULL, 0.0, 3.0);
INSERT INTO shots VALUES (2, 2, 0, NULL, 0.0, 1.0);
INSERT INTO shots VALUES (3, 2, 1, NULL, 1.0, 5.0);
CREATE TABLE raw (
        shot INTEGER PRIMARY KEY REFERENCES shots ON DELETE CASCADE, scores BLOB NOT NULL);
INSERT INTO raw VALUES (1, X'0000C0C00000C0C0');
INSERT INTO raw VALUES (2, X'000080400000C0C0');
INSERT INTO raw VALUES (3, X'0000C0C000008040');
CREATE TABLE keyframes (
        shot INTEGER PRIMARY KEY REFERENCES shots ON DELETE CASCADE,
        time REAL NOT NULL, jpeg BLOB NOT NULL);
INSERT INTO keyframes VALUES (1, 1.5, X'7468726565');
INSERT INTO keyframes VALUES (2, 0.5, X'6F6E65');
INSERT INTO keyframes VALUES (3, 3.0, X'74776F');
CREATE TABLE subtitles (
        video INTEGER NOT NULL REFERENCES videos ON DELETE CASCADE, name TEXT NOT NULL,
        cues TEXT NOT NULL, PRIMARY KEY (video, name));
INSERT INTO subtitles VALUES (2, 'a.srt', '[[1.2, 1.8, "a volcano"]]');
CREATE VIRTUAL TABLE transcripts
        USING fts5(text, tokenize = 'porter unicode61 remove_diacritics 2');
INSERT INTO transcripts (rowid, text) VALUES (2, '');
INSERT INTO transcripts (rowid, text) VALUES (3, 'a volcano');
CREATE TABLE files (video INTEGER PRIMARY KEY REFERENCES videos ON DELETE CASCADE,
        digest TEXT NOT NULL, recipe TEXT NOT NULL);
INSERT INTO files VALUES (1, 'digest of b', 'recipe');
INSERT INTO files VALUES (2, 'digest of a', 'recipe');
CREATE TABLE embeddings (
        shot INTEGER PRIMARY KEY REFERENCES shots ON DELETE CASCADE, views BLOB NOT NULL);
INSERT INTO embeddings VALUES (1, X'00007F0402813B');
INSERT INTO embeddings VALUES (2, X'7F00000402013C');
INSERT INTO embeddings VALUES (3, X'007F000402013C00007F0402013C');
CREATE TABLE second_keyframes (shot INTEGER PRIMARY KEY REFERENCES shots ON DELETE CASCADE,
        time REAL NOT NULL, jpeg BLOB NOT NULL);
INSERT INTO second_keyframes VALUES (3, 4.5, X'64656572');
CREATE TABLE directions (concept TEXT PRIMARY KEY, vector BLOB NOT NULL);
INSERT INTO directions VALUES ('car', X'000020410000000000000000');
INSERT INTO directions VALUES ('road', X'000000000000204100000000');
CREATE TABLE blocks (id INTEGER PRIMARY KEY, size INTEGER NOT NULL);
INSERT INTO blocks VALUES (0, 2);
INSERT INTO blocks VALUES (2, 1);
CREATE TABLE places (place INTEGER PRIMARY KEY, shot INTEGER NOT NULL UNIQUE, name TEXT NOT NULL);
INSERT INTO places VALUES (0, 2, 'a.mp4_0');
INSERT INTO places VALUES (1, 3, 'a.mp4_1');
INSERT INTO places VALUES (8589934592, 1, 'b.mp4_0');
CREATE TABLE refined (block INTEGER NOT NULL, concept TEXT NOT NULL, scores BLOB NOT NULL,
        PRIMARY KEY (block, concept));
INSERT INTO refined VALUES (0, 'car', X'000080400000C0C0');
INSERT INTO refined VALUES (0, 'road', X'0000C0C000008040');
INSERT INTO refined VALUES (2, 'car', X'0000C0C0');
INSERT INTO refined VALUES (2, 'road', X'0000C0C0');
