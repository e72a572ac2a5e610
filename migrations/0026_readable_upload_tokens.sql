-- Scripts read a repository's upload token from Coveralls' `/api/repos`, but only the hash of the real one is stored.
-- They get a second token, which is derived from that hash and ends when the real one is replaced.
alter table repos add derived_token_hash bytea;
create unique index repos_by_derived_token on repos (derived_token_hash) where derived_token_hash is not null;
