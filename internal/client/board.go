package client

// Rows returns the rows of a page.
func (b Board) Rows() (rows []Row) {
	for _, edge := range b.Edges {
		rows = append(rows, edge.Node)
	}
	return rows
}
