export const room = `
-- A renewal writes its subscription three times, and a whole page of them at once. With room for a second version of
-- each, the queue stamp touches no index, and no write needs another page. Pages that are already full stay so.
alter table subscriptions set (fillfactor = 45);
`
