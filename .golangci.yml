version: "2"

run:
  build-tags: [cluster]

linters:
  enable: [depguard, errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    misspell:
      locale: UK
      mode: restricted
    depguard:
      # The import directions in docs/architecture.md.
      rules:
        public:
          files: ["**/notebook/*.go", "**/jupyter/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/nbkeel/nbkeel/internal/base/rawjson
            - github.com/nbkeel/nbkeel/internal/base/ansi
          deny:
            - pkg: github.com/nbkeel/nbkeel/internal
              desc: the public packages know nothing of the program
        pure:
          files:
            - "**/notebook/*.go"
            - "**/internal/{rawjson,yjs,screen,table,view,freshness,compare,pysource,align,diff,merge,layered,rundiff,export,flow,scheduler,htmlview}/*.go"
            - "!$test"
          list-mode: lax
          allow: [net/url]
          deny:
            - {pkg: os, desc: the core does no I/O}
            - {pkg: net, desc: the core does no I/O}
            - {pkg: github.com/nbkeel/nbkeel/internal/document, desc: the core does no I/O}
            - {pkg: github.com/nbkeel/nbkeel/internal/op, desc: the core knows no operation}
        operations:
          files: ["**/internal/**", "!**/internal/{cli,mcpserver,server,web}/**", "!$test"]
          deny:
            - {pkg: github.com/nbkeel/nbkeel/internal/surface/cli, desc: nothing depends on a surface}
            - {pkg: github.com/nbkeel/nbkeel/internal/surface/mcpserver, desc: nothing depends on a surface}
            - {pkg: github.com/nbkeel/nbkeel/internal/surface/httpserver, desc: nothing depends on a surface}
            - {pkg: github.com/nbkeel/nbkeel/internal/surface/web, desc: nothing depends on a surface}
        surfaces:
          files: ["**/internal/{cli,mcpserver,server,web}/**", "!$test"]
          deny:
            - {pkg: github.com/nbkeel/nbkeel/internal/document, desc: a surface goes through the dispatcher}
            - {pkg: github.com/nbkeel/nbkeel/internal/kernel, desc: a surface goes through the dispatcher}
            - {pkg: github.com/nbkeel/nbkeel/internal/kernel/session, desc: a surface goes through the dispatcher}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-same-issues: 0
  max-issues-per-linter: 0
