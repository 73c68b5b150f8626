package rules

import (
	"strings"
	"testing"
)

func TestLimitersThatCanNeverFire(t *testing.T) {
	const track, deny = "http-request track-sc0 src table ", "\nhttp-request deny if "
	for _, c := range []struct{ lines, want string }{
		{deny + "{ src_http_req_rate(A) gt 5 }", `no rule tracks clients in table "A"`},
		{track + "B" + deny + "{ sc0_http_req_cnt(A) gt 5 }", `no rule tracks clients in table "A"`},
		{track + "B" + deny + "{ sc0_http_req_rate gt 5 }", `"B" does not store http_req_rate`},
		{"stick-table type ip size 9" + deny + "{ src_inc_gpc0 gt 0 }", `"web" does not store gpc0`},
		{track + "A" + deny + "{ sc1_conn_cnt gt 5 }", "no rule tracks slot 1"},
		{deny + "{ sc0_conn_cnt gt 5 }\nfrontend other\nbind :81\n" + track + "A", "no rule tracks slot 0"},
		{"use_backend b" + deny + "{ sc0_conn_cnt gt 5 }\nbackend b\n" + track + "A", "no rule tracks slot 0"},
		{track + "A\ntcp-request connection reject if { sc0_conn_rate gt 5 }", "only requests track slot 0"},
		{track + "A\n" + track + "B", "line 12 takes that slot first"},
		{track + "B\ntcp-request connection track-sc0 src table A", "line 13 takes that slot first"},
		{track + "A\nuse_backend b\nbackend b\n" + track + "B", "line 12 takes that slot first"},
		{track + "A\nacl a src ::1\nacl a sc0_conn_cnt gt 5", `no rule uses the ACL "a"`},
	} {
		if got := compileFixture(t, c.lines).warnings; len(got) != 1 || !strings.Contains(got[0].Message, c.want) {
			t.Errorf("%s\ngives %v, want one warning that %s", c.lines, got, c.want)
		}
	}
}

func TestLimitersThatCanFireDrawNoWarning(t *testing.T) {
	const track, deny = "http-request track-sc0 src table ", "\nhttp-request deny if "
	for _, lines := range []string{
		recipeRules,
		deny + "{ src_get_gpc0(A) gt 0 }", // an operator can preset it
		"acl spare src ::1",
		"http-request allow if { src ::1 }\n" + track + "A\nuse_backend b\nbackend b\n" + track + "B",
		track + "A\nuse_backend b\nbackend b\n" + track + "B\nfrontend other\nbind :81\nuse_backend b",
		"use_backend l\nlisten l\ntcp-request connection track-sc0 src table A\n" + track + "B",
		track + "A\nuse_backend b\nbackend b" + deny + "{ sc0_conn_rate gt 5 }",
		track + "B if { src ::1 }\n" + track + "A" + deny + "{ sc0_conn_rate gt 5 }",
		"tcp-request connection accept if { src ::1 }\ntcp-request connection track-sc0 src table A\n" + track + "B",
		deny + "{ src_conn_rate(A) gt 5 }\nfrontend other\nbind :81\n" + track + "A",
	} {
		if got := compileFixture(t, lines).warnings; len(got) > 0 {
			t.Errorf("%s\ngives %v", lines, got)
		}
	}
}
