-- What tells one job from another, besides its flag and name.
alter table jobs
    -- A Codecov upload can have several flags. `flag` is the first in order, and these are the rest.
    add more_flags text[] not null default '{}',
    -- A sample of its report's paths, so that a job is never replaced by one that measures other files.
    add paths integer[],
    -- The CI jobs that sent this very data.
    add legs text[] not null default '{}';
