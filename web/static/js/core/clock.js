// The server's time, so that countdowns are right on a machine whose clock is not.

let skew = 0;

export const now = () => Date.now() + skew;

/**
 * @param {string | null} date An answer's Date header, which is cut to the second.
 * @param {number} sent When its request left, by this machine's clock.
 */
export function setClock(date, sent) {
  const difference = Date.parse(date ?? "") + 500 - Date.now();
  if (Number.isNaN(difference) || Date.now() - sent > 500) return;
  if (Math.abs(difference - skew) > 1500) skew = difference;
}
