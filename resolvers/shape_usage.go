package resolvers

import (
	"github.com/tiltyard/tiltyard/graph"
	"github.com/tiltyard/tiltyard/internal/usage"
)

func usagePage(report *usage.Report, offset int) *graph.UsageConnection {
	page := &graph.UsageConnection{PageInfo: positionPageInfo(offset, len(report.Rows), report.Count), TotalCount: report.Count, Total: &report.Total}
	for i, row := range report.Rows {
		page.Edges = append(page.Edges, &graph.UsageEdge{Node: row, Cursor: *positionCursor(offset + i)})
	}
	return page
}
