-- An index of format 1, which every release must open. Keyframes hold words in place of JPEG.
PRAGMA application_id = 1128549705;
PRAGMA user_version = 1;
CREATE TABLE settings (name TEXT PRIMARY KEY, value);
INSERT INTO settings VALUES ('scorer', 'model google/siglip-base-patch16-224');
INSERT INTO settings VALUES ('scale', 'logit');
INSERT INTO settings VALUES ('concepts', '["car", "road"]');
INSERT INTO settings VALUES ('method', 'none');
INSERT INTO settings VALUES ('model', NULL);
INSERT INTO settings VALUES ('stale', 0);
CREATE TABLE concepts (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
INSERT INTO concepts VALUES (0, 'car');
INSERT INTO concepts VALUES (1, 'road');
CREATE TABLE videos (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, fingerprint TEXT NOT NULL,
        width INTEGER NOT NULL, absent REAL);
INSERT INTO videos VALUES (1, 'b.mp4', 'b', 8, NULL);
INSERT INTO videos VALUES (2, 'a.mp4', 'a', 4, NULL);
CREATE TABLE shots (
        id INTEGER PRIMARY KEY, video INTEGER NOT NULL REFERENCES videos,
        number INTEGER NOT NULL, step, start REAL, end REAL, UNIQUE (video, number));
INSERT INTO shots VALUES (1, 1, 0, NULL, 0.0, 3.0);
INSERT INTO shots VALUES (2, 2, 0, NULL, 0.0, 1.0);
INSERT INTO shots VALUES (3, 2, 1, NULL, 1.0, 2.0);
CREATE TABLE raw (
        shot INTEGER PRIMARY KEY REFERENCES shots ON DELETE CASCADE, scores BLOB NOT NULL);
INSERT INTO raw VALUES (1, X'9A9999999999B93F0000000000001040');
INSERT INTO raw VALUES (2, X'00000040000080BF');
INSERT INTO raw VALUES (3, X'000040C000000000');
CREATE TABLE keyframes (
        shot INTEGER PRIMARY KEY REFERENCES shots ON DELETE CASCADE,
        time REAL NOT NULL, jpeg BLOB NOT NULL);
INSERT INTO keyframes VALUES (1, 1.5, X'7468726565');
INSERT INTO keyframes VALUES (2, 0.5, X'6F6E65');
INSERT INTO keyframes VALUES (3, 1.5, X'74776F');
CREATE TABLE subtitles (
        video INTEGER NOT NULL REFERENCES videos ON DELETE CASCADE, name TEXT NOT NULL,
        cues TEXT NOT NULL, PRIMARY KEY (video, name));
INSERT INTO subtitles VALUES (2, 'a.srt', '[[1.2, 1.8, "a volcano"]]');
CREATE VIRTUAL TABLE transcripts
        USING fts5(text, tokenize = 'porter unicode61 remove_diacritics 2');
INSERT INTO transcripts (rowid, text) VALUES (2, '');
INSERT INTO transcripts (rowid, text) VALUES (3, 'a volcano');
CREATE TABLE places (place INTEGER PRIMARY KEY, shot INTEGER NOT NULL UNIQUE, name TEXT NOT NULL);
INSERT INTO places VALUES (0, 2, 'a.mp4_0');
INSERT INTO places VALUES (1, 3, 'a.mp4_1');
INSERT INTO places VALUES (2, 1, 'b.mp4_0');
CREATE TABLE refined (concept TEXT PRIMARY KEY, scores BLOB NOT NULL);
INSERT INTO refined VALUES ('car', X'000000000000004000000000000008C09A9999999999B93F');
INSERT INTO refined VALUES ('road', X'000080BF0000000000008040');
