import pg from 'pg'
import { onTestFinished } from 'vitest'
import { eventually } from '../billing/timeline.js'
import { query } from './query.js'

/** Stops each transaction when it writes its events, with its row lock held, until the function that is returned. */
export async function stallCommits(shop) {
  const client = new pg.Client(shop.databaseUrl)
  await client.connect()
  onTestFinished(() => client.end())
  await client.query('begin; lock table duecycle.events in share mode')
  return () => client.query('commit')
}

export const untilWaiting = (shop, count) =>
  eventually(() =>
    query(
      shop.databaseUrl,
      `select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`,
    ),
  ).toHaveLength(count)
