version: "2"
run:
  build-tags: [bench, browser, node, dist, cluster, soak]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    testifylint:
      # Tests compare floats that must be exact, such as stored settings.
      disable: [float-compare]
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # gqlgen writes the resolvers' signatures.
      - path: ^resolvers/
        linters: [revive]
        text: "^(unused-parameter|exported):"
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
