// The Changes tab. A history can be weeks long and comes oldest first, so its first page may miss the incident.

import { moment, timestamp } from "../base/format.js";
import { changesView } from "../views/timeline.js";

const LEAD_MS = 2 * 3_600_000;

/** The arguments of check_changes for the time from shortly before the telemetry begins. */
export const recentChanges = ({ onset }) => ({
  since: timestamp(moment(onset.data_since ?? onset.time) - LEAD_MS),
});

/** A page that ends before the onset doesn't mark it, since more changes lie in between. */
export function changesPage(data, context) {
  const isEarlier = data.next_cursor && moment(data.changes.at(-1).ts ?? 0) < moment(data.baseline_until);
  return changesView(isEarlier ? { ...data, baseline_until: null } : data, context);
}
