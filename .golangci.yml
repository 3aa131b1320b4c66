version: "2"

run:
  build-tags: [cluster, editors, hosts, managers]

linters:
  enable: [depguard, errorlint, gocritic, lll, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    lll:
      line-length: 160
      tab-width: 4
    misspell:
      locale: UK
      mode: restricted
    depguard:
      # The areas of docs/architecture.md, in order. Each rule keeps an area from those before it.
      rules:
        output:
          files: ["**/internal/base/**", "!$test"]
          deny: [{pkg: github.com/nbkeel/nbkeel/internal/output, desc: an area imports only those before it}]
        freshness:
          files: ["**/internal/{base,output}/**", "!$test"]
          deny: [{pkg: github.com/nbkeel/nbkeel/internal/freshness, desc: an area imports only those before it}]
        diff:
          files: ["**/internal/{base,output,freshness}/**", "!$test"]
          deny: [{pkg: github.com/nbkeel/nbkeel/internal/diff, desc: an area imports only those before it}]
        jupyterlab:
          files: ["**/internal/{base,output,freshness,diff}/**", "!$test"]
          deny: [{pkg: github.com/nbkeel/nbkeel/internal/jupyterlab, desc: an area imports only those before it}]
        document:
          files: ["**/internal/{base,output,freshness,diff,jupyterlab}/**", "!$test"]
          deny: [{pkg: github.com/nbkeel/nbkeel/internal/document, desc: an area imports only those before it}]
        op:
          files: ["**/internal/{base,output,freshness,diff,jupyterlab,document}/**", "!$test"]
          deny: [{pkg: github.com/nbkeel/nbkeel/internal/op, desc: an area imports only those before it}]
        agent:
          files: ["**/internal/{base,output,freshness,diff,jupyterlab,document,op}/**", "!$test"]
          deny: [{pkg: github.com/nbkeel/nbkeel/internal/agent, desc: an area imports only those before it}]
        kernel:
          files: ["**/internal/{base,output,freshness,diff,jupyterlab,document,op,agent}/**", "!$test"]
          deny: [{pkg: github.com/nbkeel/nbkeel/internal/kernel, desc: an area imports only those before it}]
        flow:
          files: ["**/internal/{base,output,freshness,diff,jupyterlab,document,op,agent,kernel}/**", "!$test"]
          deny: [{pkg: github.com/nbkeel/nbkeel/internal/flow, desc: an area imports only those before it}]
        command:
          files: ["**/internal/{base,output,freshness,diff,jupyterlab,document,op,agent,kernel,flow}/**", "!$test"]
          deny: [{pkg: github.com/nbkeel/nbkeel/internal/command, desc: an area imports only those before it}]
        surface:
          files: ["**/internal/{base,output,freshness,diff,jupyterlab,document,op,agent,kernel,flow,command}/**", "!$test"]
          deny: [{pkg: github.com/nbkeel/nbkeel/internal/surface, desc: an area imports only those before it}]
        public:
          files: ["**/notebook/*.go", "**/jupyter/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/nbkeel/nbkeel/internal/base/ansi
            - github.com/nbkeel/nbkeel/internal/base/procgroup
            - github.com/nbkeel/nbkeel/internal/base/rawjson
          deny:
            - {pkg: github.com/nbkeel/nbkeel/internal, desc: the public packages know nothing of the program}
        pure:
          files:
            - "**/notebook/*.go"
            - "**/internal/{freshness,diff,flow}/*.go"
            - "**/internal/*/{rawjson,ansi,textview,htmltable,chart,compare,htmlview,pysource,percent,align,merge,htmldiff,yjs,scheduler,rundiff}/*.go"
            - "**/internal/flow/export/*.go"
            - "**/graphlayout/*.go"
            - "!$test"
          list-mode: lax
          allow: [net/url]
          deny:
            - {pkg: os, desc: the rules do no I/O}
            - {pkg: net, desc: the rules do no I/O}
            - {pkg: github.com/nbkeel/nbkeel/internal/document, desc: the rules do no I/O}
            - {pkg: github.com/nbkeel/nbkeel/internal/op, desc: the rules know no operation}
        dispatcher:
          files: ["**/internal/surface/**", "!$test"]
          list-mode: lax
          allow: [github.com/nbkeel/nbkeel/internal/document/editor] # the link to an editor has two ends, and one is a surface
          deny:
            - {pkg: github.com/nbkeel/nbkeel/internal/document, desc: a surface goes through the dispatcher}
            - {pkg: github.com/nbkeel/nbkeel/internal/kernel, desc: a surface goes through the dispatcher}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [lll], source: '`json:"'} # a struct tag can't be wrapped

formatters:
  enable: [gofmt]

issues:
  max-same-issues: 0
  max-issues-per-linter: 0
