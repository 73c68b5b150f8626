package main

import (
	"reflect"
	"strings"
	"testing"
)

// countdown is n down to 1, so a sample's value is its rank.
func countdown(n int) (samples []float64) {
	for ; n > 0; n-- {
		samples = append(samples, float64(n))
	}
	return samples
}

func TestStatistics(t *testing.T) {
	for _, want := range []struct {
		n           int
		median, p99 float64
		interval    *interval
	}{
		{1, 1, 1, nil},
		{5, 3, 5, nil},
		{6, 3.5, 6, &interval{1, 6}},
		{10, 5.5, 10, &interval{2, 9}},
		{20, 10.5, 20, &interval{6, 15}},
		{100, 50.5, 99, &interval{40, 61}},
	} {
		samples, got := countdown(want.n), want
		got.median, got.p99, got.interval = median(samples), percentile(samples, 99), medianInterval(samples)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%d samples: median %v, p99 %v, interval %v; want %v, %v, %v",
				want.n, got.median, got.p99, got.interval, want.median, want.p99, want.interval)
		}
	}
}

func TestVerdict(t *testing.T) {
	for _, c := range []struct {
		figure figure
		want   string
	}{
		{figure{value: 7}, "-"},
		{figure{value: 1.1, target: atMost(1.1)}, "met"},
		{figure{value: 0.01, target: under(0.01)}, "MISSED"},
		{figure{value: 1, interval: &interval{0.9, 1.2}, target: atMost(1.1)}, "met (unsure)"},
		{figure{value: 1.3, interval: &interval{1.2, 1.4}, target: atMost(1.1)}, "MISSED"},
	} {
		if got := c.figure.verdict(); got != c.want {
			t.Errorf("verdict on %+v = %q, want %q", c.figure, got, c.want)
		}
	}
}

func TestParseWrk(t *testing.T) {
	const clean = "Running 3s test @ http://127.0.0.1:8080/\n  1 threads and 64 connections\n  70150 requests in 3.01s, 11.24MB read\n"
	if got, err := parseWrk(clean); got != 70150 || err != nil {
		t.Errorf("a clean run = %d, %v; want 70150", got, err)
	}
	for _, failed := range []string{
		clean + "  Non-2xx or 3xx responses: 1\n",
		clean + "  Socket errors: connect 0, read 2, write 0, timeout 0\n",
		"  0 requests in 3.00s, 0.00B read\n",
		"unable to connect to 127.0.0.1:8080 Connection refused\n",
	} {
		if _, err := parseWrk(failed); err == nil {
			t.Errorf("no error for %q", failed)
		}
	}
}

func TestFindMetric(t *testing.T) {
	const text = "# TYPE mallocs counter\nmallocs_large 3\nmallocs 1.234567e+06\n"
	if got, err := findMetric(strings.NewReader(text), "mallocs"); got != 1234567 || err != nil {
		t.Errorf("mallocs = %v, %v; want 1234567", got, err)
	}
	if _, err := findMetric(strings.NewReader(text), "frees"); err == nil {
		t.Error("no error for an absent metric")
	}
}
