export const generations = `
-- Set by the release after a restore. Any later generation is above it, also that of a service which the backup lacks.
alter table installation add generation_floor bigint not null default 0;
`
