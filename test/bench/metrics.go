package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// heapAllocations is how many objects Stickler has allocated since it started.
func heapAllocations(ctx context.Context, p *proxy) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.admin+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	request.Header = p.authorization()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, fmt.Errorf("read /metrics: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("read /metrics: %s", response.Status)
	}
	return findMetric(response.Body, "go_memstats_mallocs_total")
}

// findMetric returns the value of a metric without labels, from Prometheus text.
func findMetric(text io.Reader, name string) (float64, error) {
	lines := bufio.NewScanner(text)
	for lines.Scan() {
		if fields := strings.Fields(lines.Text()); len(fields) >= 2 && fields[0] == name {
			return strconv.ParseFloat(fields[1], 64)
		}
	}
	if err := lines.Err(); err != nil {
		return 0, fmt.Errorf("read /metrics: %w", err)
	}
	return 0, fmt.Errorf("/metrics has no %s", name)
}
