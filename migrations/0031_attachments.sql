-- What a job carries beside its coverage: tests by line, test results and mutants. Each entry names a manifest.
alter table jobs add attachments jsonb not null default '[]';
