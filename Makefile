PYTHON ?= python3
GOLANGCI_VERSION := 2.12.2
GOLANGCI := .tools/golangci-lint-$(GOLANGCI_VERSION)/bin/golangci-lint
POSTGRES_VERSION := 18.6
TEMPORAL_VERSION := 1.7.0
CLUSTER := .tools/cluster/$(POSTGRES_VERSION)-$(TEMPORAL_VERSION)

CODE_SERVER_VERSION := 4.114.0
CODE_SERVER := .tools/code-server-$(CODE_SERVER_VERSION)
LABS := lab-plain lab-collaboration lab-documents

FIREFOX_VERSION := 157.0
FIREFOX := .tools/firefox-$(FIREFOX_VERSION)

PIXI_VERSION := 0.69.0
POETRY_VERSION := 2.5.1
MANAGERS := .tools/managers-$(PIXI_VERSION)-$(POETRY_VERSION)

HOST_PACKAGES := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 @agentclientprotocol/codex-acp@2.14.1
HOST_NODE := nodejs=22
HOSTS := .tools/hosts-$(shell echo $(HOST_PACKAGES) $(HOST_NODE) | cksum | cut -d ' ' -f 1)

TEST_TIMEOUT := 20m

# The property tests try other cases with another seed, and random ones with 0.
export RAPID_SEED ?= 1

.PHONY: build docs prices test test-full test-cluster cluster-servers test-managers test-firefox firefox test-hosts test-editors editors code-server scripts lint ports release test-install bench bench-editors

build: $(if $(shell command -v npm),scripts)
	go build -o bin/nbkeel ./cmd/nbkeel

test: scripts .venv/.installed .tools/ipykernel6/.installed .tools/lab-collaboration/.installed .tools/lab-documents/.installed .tools/awdk/.installed
	.venv/bin/pytest -q internal/freshness/probe
	go test -vet=off -parallel 3 -timeout $(TEST_TIMEOUT) ./...

# Every case that make test samples, and then the race detector, the package managers, Firefox and the editors.
test-full:
	NBKEEL_THOROUGH=1 $(MAKE) test TEST_TIMEOUT=90m
	$(MAKE) race test-managers test-hosts test-firefox test-editors

test-cluster: .venv/.installed cluster-servers
	PATH="$(CURDIR)/$(CLUSTER)/bin:$$PATH" go test -vet=off -tags cluster -run '^TestCluster' -v -count 1 -parallel 4 -timeout 15m \
		$$(grep -rl --include '*_test.go' '^func TestCluster' ./e2e ./internal | xargs -n 1 dirname | sort -u)

cluster-servers:
	@.ci/install-cluster $(CLUSTER) postgresql=$(POSTGRES_VERSION) temporalio-cli=$(TEMPORAL_VERSION)

test-managers: .venv/.installed $(MANAGERS)/.installed
	PATH="$$PATH:$(CURDIR)/$(MANAGERS)/bin:$(CURDIR)/.tools/uv/bin" go test -vet=off -tags managers -run '^TestManager' -count 1 -timeout 15m ./e2e

test-hosts: .venv/.installed $(HOSTS)/.installed
	NBKEEL_HOSTS="$(CURDIR)/$(HOSTS)" go test -vet=off -tags hosts -run '^TestRealHost' -count 1 -parallel 2 -timeout 15m ./e2e

# Claude Code's install script only links its program into place.
$(HOSTS)/.installed:
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix "$(CURDIR)/$(@D)/node" --override-channels -c conda-forge $(HOST_NODE)
	npm install --silent --ignore-scripts --no-audit --no-fund --prefix $(@D) $(HOST_PACKAGES)
	ln -sf "$(CURDIR)"/$(@D)/node_modules/@anthropic-ai/claude-code-*/claude $(@D)/node_modules/.bin/claude
	ln -s ../../node/bin/node $(@D)/node_modules/.bin/node
	touch $@

$(MANAGERS)/.installed:
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix "$(CURDIR)/$(@D)" --override-channels -c conda-forge pixi=$(PIXI_VERSION) poetry=$(POETRY_VERSION)
	touch $@

# The web app's main tests, one at a time, as Enter presses no button in a window of Firefox that another has covered.
# It takes system libraries such as GTK from the machine, where Chromium has brought them.
test-firefox: .venv/.installed firefox scripts
	NBKEEL_THOROUGH=1 NBKEEL_FIREFOX="$(CURDIR)/$(FIREFOX)/bin/firefox" go test -vet=off -count 1 -parallel 1 -timeout 20m ./e2e \
		-run '^TestWeb(Page[A-Z]|Catches|FollowsARun|RunsNoScript|ChatTakes|DeniesAllows|EditsAGate)'

firefox: $(FIREFOX)/.installed

$(FIREFOX)/.installed:
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix "$(CURDIR)/$(@D)" --override-channels -c conda-forge firefox=$(FIREFOX_VERSION)
	touch $@

IN_EDITORS = PATH="$(CURDIR)/$(CODE_SERVER)/bin:$$PATH" go test -vet=off -tags editors -v -count 1 -parallel 1 -timeout 30m ./e2e

test-editors: .venv/.installed editors scripts
	$(IN_EDITORS) -run '^Test(VSCode|JupyterLab)'

bench-editors: .venv/.installed editors scripts
	$(IN_EDITORS) -run '^$$' -bench '^BenchmarkEditors$$' -benchtime 1x

editors: code-server $(LABS:%=.tools/%/.installed)

code-server: $(CODE_SERVER)/.installed

$(CODE_SERVER)/.installed:
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix "$(CURDIR)/$(@D)" --override-channels -c conda-forge code-server=$(CODE_SERVER_VERSION)
	touch $@

scripts: editors/vscode/dist/nbkeel.vsix

editors/vscode/dist/nbkeel.vsix: node_modules/.installed release/bundle.mjs $(shell find editors -name dist -prune -o -type f -print)
	npm run --silent build >/dev/null

node_modules/.installed: package-lock.json
	npm ci --silent --ignore-scripts --no-audit --no-fund
	touch $@

lint: .venv/.installed $(GOLANGCI) node_modules/.installed
	$(GOLANGCI) run ./...
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	npm run --silent lint

.PHONY: soak fuzz race vuln

soak: .venv/.installed
	NBKEEL_SOAK=1 go test -vet=off -run '^Test(Soak|Limit)' -v -count 1 -parallel 1 -timeout 60m ./e2e

FUZZTIME ?= 10s

# go test takes one target at a time. Now and then it takes the end of its own time for a failure, and has no input to show.
fuzz:
	@grep -rEo --include '*_test.go' '^func Fuzz\w+' internal jupyter notebook | sort | { status=0; while IFS=: read -r file func; do \
		if said=$$(go test -vet=off -run '^$$' -fuzz "^$${func#func }$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x -parallel 1 "./$${file%/*}" 2>&1) || \
			{ echo "$$said" | grep -qx ' *context deadline exceeded' && ! echo "$$said" | grep -q 'Failing input'; }; then \
			echo "ok $$file $${func#func } $$(echo "$$said" | grep -o 'execs: [0-9]*' | tail -n 1)"; \
		else echo "$$said"; status=1; fi; \
	done; exit $$status; }

# The tests in which processes or clients work at once.
RACE_TESTS ?= ^Test(Soak|AgentReads|AgentUndoes|Cancelled|TwoAgents|OwnEdits|EditsDuring|RunsQueue|SaveInTheMiddle|ClientsThatStart|EndOfTheKernel|DetachedRun|FullDisk|Upgrade|Behaviour|ServerRuns|ServerStreams|ServerDoes|RunsInARoom|EditsInARoom|SharedKernel|ChatSwitches|WebInterrupts)

# SHARE=4 takes one in four of the packages and of those tests. Which ones changes with the commit.
SHARE ?= 1
share = awk -v n=$(SHARE) -v commit=$$(git rev-parse HEAD | cksum | cut -d ' ' -f 1) '(NR + commit) % n == 0'

race: scripts .venv/.installed .tools/lab-collaboration/.installed .tools/lab-documents/.installed
	go test -vet=off -race -timeout 40m $$(go list ./internal/... ./jupyter ./notebook | $(share))
	NBKEEL_RACE=1 go test -vet=off -count 1 -parallel 2 -timeout 40m ./e2e \
		-run "^($$(sed -En 's/^func (Test\w+).*/\1/p' e2e/*_test.go | grep -E '$(RACE_TESTS)' | $(share) | paste -sd '|' -))$$"

GOVULNCHECK_VERSION := 1.11.0

# The reports come as a Go module, so this works wherever a build does.
vuln: build
	reports=$$(go mod download -json golang.org/x/vulndb@latest | sed -n 's/.*"Dir": "\(.*\)",/\1/p') && test -n "$$reports" && \
		go run golang.org/x/vuln/cmd/govulncheck@v$(GOVULNCHECK_VERSION) -db "file://$$reports/data/osv" -mode binary bin/nbkeel

# This compiles the whole program twice more, without optimising, so it is apart from lint. It needs mingw-w64
# and zig. Linking for macOS would take Apple's SDK.
ports: export CGO_ENABLED := 1
ports: QUICK := -gcflags='all=-N -l -dwarf=false'
ports:
	GOOS=windows GOARCH=amd64 CC=x86_64-w64-mingw32-gcc go build $(QUICK) -ldflags='-s -w' -o bin/nbkeel.exe ./cmd/nbkeel
	GOOS=darwin GOARCH=arm64 CC='zig cc -target aarch64-macos' go list $(QUICK) -export ./... >/dev/null

release: .tools/release/.installed
	.tools/release/bin/python release/assemble.py

test-install: .venv/.installed
	.venv/bin/pytest -q release
	.venv/bin/python release/smoke.py --python .venv/bin/python .

PEERS := peers stores runners nbdime langgraph mcp-peer ipyflow flowbook lab-collaboration lab-documents

prices:
	$(PYTHON) release/prices.py

docs: build
	bin/nbkeel reference > docs/reference.md
	bin/nbkeel flow schema > docs/anb.schema.json

bench: build $(PEERS:%=.tools/%/.installed) .venv/.installed cluster-servers
	PATH="$(CURDIR)/$(CLUSTER)/bin:$$PATH" .tools/peers/bin/python bench/bench.py $(ONLY)
	$(if $(ONLY),,$(MAKE) bench-editors)

# uv is only here because it installs the rest in seconds.
.tools/uv/bin/uv:
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install --quiet uv

# rfc3987-syntax is optional to Jupyter, and adds seconds to every import of nbformat.
define install
	.tools/uv/bin/uv pip install --quiet --compile-bytecode $(INSTALL_FLAGS) --python $(@D) -r $<
	.tools/uv/bin/uv pip uninstall --quiet --python $(@D) rfc3987-syntax
	touch $@
endef

.venv/.installed: requirements/dev.txt requirements/release.txt | .tools/uv/bin/uv
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	$(install)

.tools/awdk/.installed: INSTALL_FLAGS := --no-deps --no-compile-bytecode
.tools/flowbook/.installed .tools/mcp-peer/.installed: INSTALL_FLAGS := --no-compile-bytecode

.tools/%/.installed: requirements/%.txt | .tools/uv/bin/uv
	test -x $(@D)/bin/python || $(PYTHON) -m venv --without-pip $(@D)
	$(install)

# Building the linter takes minutes, so conda-forge's build is taken where micromamba is at hand.
$(GOLANGCI):
	{ command -v micromamba && micromamba create --quiet --yes --no-deps --prefix "$(CURDIR)/$(dir $(@D))" -c conda-forge golangci-lint=$(GOLANGCI_VERSION); } || \
		GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_VERSION)
