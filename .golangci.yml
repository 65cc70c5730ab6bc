version: "2"
run:
  build-tags: [integration]
linters:
  default: standard
  enable: [errorlint, exhaustive, gocritic, misspell, nilerr, revive, unconvert, unparam, usetesting]
  settings:
    errcheck:
      # Closing what was only read, and writing a message, cannot usefully fail.
      exclude-functions: ["(*os.File).Close", "(*database/sql.Rows).Close", "(io.ReadCloser).Close", "(net.Conn).Close", fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    exhaustive:
      default-signifies-exhaustive: true
    misspell:
      ignore-rules: [cancelled]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [chiphours]
