schema: ../../graph/*.graphqls
operations: operations/*.graphql
generated: operations.generated.go
optional: pointer
package: client
bindings:
  Time: { type: time.Time }
  Int64: { type: int64 }
  Date: { type: string }
  Cursor: { type: string }
