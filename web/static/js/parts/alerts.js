// The banners over every view: what needs an operator now.

import { path } from "../core/api.js";
import { h } from "../core/dom.js";
import { number } from "../core/format.js";

/** @import {Child} from "../core/dom.js" */
/** @import {Live} from "../core/live.js" */

const NAMED_SERVERS = 5;

/**
 * @param {string} tone
 * @param {string} title
 * @param {Child} text
 */
const banner = (tone, title, text) => h("p", tone, h("strong", "", title), " ", text);

/** @param {Live} live */
function serversDown(live) {
  const down = live.backends.flatMap(({ name, servers }) =>
    servers.filter(({ state }) => state === "down").map((server) => `${name}/${server.name}`),
  );
  if (down.length === 0) return null;
  const more = down.length > NAMED_SERVERS && ` and ${number(down.length - NAMED_SERVERS)} more`;
  const names = h("a", { href: "#/health" }, down.slice(0, NAMED_SERVERS).join(", "), more);
  return banner("bad", down.length === 1 ? "A server is down:" : "Servers are down:", names);
}

/** @param {Live} live */
function dryRun(live) {
  const [first, ...others] = live.dryThresholds;
  if (!first && !live.status?.dry_run) return null;
  const name = live.status?.dry_run ? "every threshold" : first?.id;
  const more = !live.status?.dry_run && others.length > 0;
  const link = h(
    "a",
    { href: path`#/thresholds/${first?.id ?? ""}` },
    name,
    more && ` and ${number(others.length)} more`,
  );
  const effect = more ? " only report whom they would refuse." : " only reports whom it would refuse.";
  return banner("dry", "Dry run:", h("span", "", link, effect));
}

/** @param {Live} live */
export function alertsOf(live) {
  if (live.link === "down") {
    return [banner("bad", "The live feed is down.", "What you see may be out of date. Reconnecting…")];
  }
  return [
    live.error && banner("bad", "The status cannot be read.", live.error),
    live.status?.storage.healthy === false &&
      banner("bad", "The database cannot be written.", "Bans hold, but a restart would lose the new ones."),
    serversDown(live),
    dryRun(live),
    ...(live.status?.warnings ?? []).map((warning) => banner("warn", "Warning:", warning)),
  ];
}
