#!/bin/sh
# Has a released nbkeel store one of everything, and packs that for e2e/upgrade_linux_test.go.
#
#   git worktree add ../released fbd6329 && (cd ../released && go build -o nbkeel ./cmd/nbkeel)
#   e2e/testdata/release/make.sh ../released/nbkeel .venv/bin/python e2e/testdata/release/0.1.0.tar.gz
#
# State is named for absolute paths, so it is made in a fixed folder, where the test unpacks it.
# The credential and the token are made up here, and open nothing else.
set -eu
program=$(realpath "$1") python=$(realpath -s "$2") archive=$(realpath "$3")
top=/tmp/nbkeel-upgrade
mkdir "$top" "$top/home" "$top/project" "$top/private"
nbkeel() {
	env -i PATH=/usr/bin:/bin USER=user HOME="$top" NBKEEL_HOME="$top/home" NBKEEL_PYTHON="$top/python" NBKEEL_AGENT="${agent:-}" "$program" "$@"
}
trap 'nbkeel daemon stop; rm -r "$top"' EXIT
printf '#!/bin/sh\nexec "%s" "$@"\n' "$python" >"$top/python"
chmod +x "$top/python"
cd "$top/project"

notebook() {
	"$python" - "$@" <<'END'
import json, sys
cells = [dict(cell_type="code", id=f"c{i}", source=s, metadata={}, outputs=[], execution_count=None) for i, s in enumerate(sys.argv[2:])]
json.dump(dict(cells=cells, metadata={}, nbformat=4, nbformat_minor=5), open(sys.argv[1], "w"), indent=1)
END
}

# A model that gives one answer, and then ends.
"$python" - >"$top/port" <<'END' &
import http.server
class Model(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(b'data: {"choices": [{"delta": {"content": "It is four."}, "finish_reason": "stop"}]}\n\ndata: [DONE]\n\n')
server = http.server.HTTPServer(("127.0.0.1", 0), Model)
server.timeout = 120
print(server.server_port, flush=True)
server.handle_request()
END
until [ -s "$top/port" ]; do sleep 0.1; done
cat >"$top/home/settings.toml" <<END
[providers.local]
url = "http://127.0.0.1:$(cat "$top/port")/v1"
retries = 0

[[rules]]
agent = "barred"
decision = "deny"
END
cat >nbkeel.toml <<'END'
[[rules]]
agent = "favoured"
decision = "allow"

[[rules]]
effect = "write"
decision = "ask"
END
nbkeel trust --yes
printf made-up-password | nbkeel secret set DB_PASSWORD
nbkeel token create --role operator --name nightly >"$top/token"

notebook ask.ipynb 'n = 2' '%%ai local:small
Square {n}.'
nbkeel run ask.ipynb

echo 20 >price.txt
notebook sales.ipynb 'price = int(open("price.txt").read())' 'print(price * 2)' 'note = "first"' 'print("spare")'
nbkeel run sales.ipynb
nbkeel mark sales.ipynb start
nbkeel delete sales.ipynb c3
nbkeel edit sales.ipynb c2 --source 'note = "second"'

notebook shared.ipynb 'x = 1'
approval() { nbkeel approvals list --json | "$python" -c 'import json, sys; print(json.load(sys.stdin)["approvals"][0]["id"])'; }
(agent=granted nbkeel edit shared.ipynb c0 --source 'x = 2') || nbkeel approvals allow "$(approval)" --always
(agent=granted nbkeel edit shared.ipynb c0 --source 'x = 2')
(agent=asking nbkeel edit shared.ipynb c0 --source 'x = 3') || true

cat >sign.anb <<'END'
name: sign
cells:
  - {id: figure, type: note, config: {value: 42}}
  - {id: check, type: checkpoint, depends_on: [figure], config: {gate_message: "Sign it?"}}
  - {id: end, type: result, depends_on: [check, figure], config: {text: "signed {{ .cells.figure }}"}}
END
nbkeel flow run sign.anb || [ $? = 4 ]
nbkeel log --verify --json >"$top/verified.json"

cd "$top/private"
echo 'stamps = false' >nbkeel.toml
notebook plain.ipynb 'a = 1' 'print(a)'
nbkeel run plain.ipynb

nbkeel daemon stop
cd "$top"
# The record of this machine's runs names the interpreter's files, and the rest is made again when needed.
rm -rf home/history home/probe home/run home/daemon.log
tar --sort=name --owner=0 --group=0 --numeric-owner -cf - home project private token verified.json | gzip -9n >"$archive"
