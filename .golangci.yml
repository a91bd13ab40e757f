version: "2"
run:
  build-tags: [agents, chaos]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - funlen
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    funlen:
      lines: 70
      statements: -1
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # Tables of cases are long by nature.
      - path: _test\.go
        linters: [funlen]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
