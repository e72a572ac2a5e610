-- The blobs of a commit's CODEOWNERS files: empty if it has none, and null if that is unknown.
alter table builds add codeowners bytea[];
-- Those of the branch's newest known commit, which name the teams in the pull requests into it.
alter table branches add codeowners bytea[];
