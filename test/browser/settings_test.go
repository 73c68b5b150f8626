//go:build browser

package browser

import (
	"net/http"
	"reflect"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"stickler/api"
	"stickler/test/internal/harness"
)

func TestDryRunShowsWhomItWouldHitUntilEnforced(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.Call(http.MethodPatch, "thresholds/proxy.is_abuse", `{"value": 9}`).Want(http.StatusOK)
	p := signedIn(t, s)
	p.open("Thresholds")
	p.focus("[role=switch]")
	p.press(" ")
	p.see("#alerts .dry", "proxy.is_abuse")
	p.click("button", "Back to the file's 3") // which leaves the dry run on
	p.see("#toasts", "proxy.is_abuse is now 3")
	wantVerdicts(t, s, "127.0.0.2", 4, "ok ok ok ok")

	p.open("Overview")
	p.see("#feed [data-type=would_deny]", "2 attempts")
	p.see("#feed [data-type=dry_run]", "now only reports")
	p.see(".headlines", "Would deny")
	p.see(".plot path.dry[d^=M]", "")

	p.click("#alerts a", "proxy.is_abuse")
	p.see(`[aria-label="Dry run"]`, "Would have refused 2")
	p.see("#hits", "127.0.0.2")
	p.click("[role=switch]", "")
	p.seeNo("#alerts p", "")
	wantVerdicts(t, s, "127.0.0.2", 2, "403 reset")
}

func TestDryRunFlagLocksTheSwitch(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, configs(t)(rateLimit), "--dry-run")
	p := signedIn(t, s)
	p.click("#alerts .dry a", "every threshold")
	p.click("[role=switch][aria-checked=true][aria-disabled=true]", "")
	p.see("main", "Start it without that flag")
}

func TestBanPolicyGovernsRulesAndTheBanDialog(t *testing.T) {
	t.Parallel()
	s := serve(t)
	p := signedIn(t, s)
	p.open("Blacklist")
	p.see("#policy", "Bans last 30m, counted from the last attempt")
	p.click("button", "Ban policy")
	p.choose("If a banned client keeps trying", "fixed")
	p.fill("dialog [name=duration]", "2h")
	p.excuse(`/tables/Abuse .* 400`)
	p.fill("dialog [name=escalation]", "1h, 10m"+kb.Enter)
	p.see("dialog [role=alert]", "shorter than the step before it")
	p.fill("dialog [name=escalation]", "10m, 1h")
	p.fill("dialog [name=memory]", "7d"+kb.Enter)
	p.see("#policy", "Rules ban for 10m, then 1h")
	want := api.BanPolicy{Mode: api.ModeFixed, Duration: "2h", Escalation: []string{"10m", "1h"}, Memory: "7d"}
	if got := harness.Fetch[api.Table](s.Admin, "tables/Abuse").BanPolicy; !reflect.DeepEqual(got, want) {
		t.Fatalf("policy = %+v, want %+v", got, want)
	}

	p.click("button", "Ban a client")
	p.fill("dialog [name=key]", "127.0.0.3"+kb.Enter)
	p.see("#toasts", "Banned 127.0.0.3 for 2h")
	p.see(`#blacklist [data-key="127.0.0.3"] .ends`, "1h 59m")

	wantVerdicts(t, s, "127.0.0.2", 3, "ok ok 403")
	p.lookUp("127.0.0.2")
	p.see("#client .facts div", "Offences that lengthen its next ban1")
	p.see("#client [data-type=ban]", "offence 1, banned for 10m")
	p.open("Audit")
	p.see("#history [data-type=setting]", "Rules ban for 10m, then 1h")
}
