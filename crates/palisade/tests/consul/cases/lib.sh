# What every case shares. Exit 0 is right, 1 wrong, and 2 a failed set-up.
set -u
case $CONSUL_HTTP_ADDR in http*://*) URL=$CONSUL_HTTP_ADDR ;; *) URL=http://$CONSUL_HTTP_ADDR ;; esac
ADMIN=$CONSUL_HTTP_TOKEN
pass() { echo "ok: $*"; exit 0; }
fail() { echo "wrong: $*"; exit 1; }
broken() { echo "setup failed: $*"; exit 2; }
tf() { local verb=$1; shift; "$TF" "$verb" -no-color -input=false "$@" >tf.out 2>&1; }
why() { { grep -m1 '^panic:' tf.out || grep -m1 -A6 'Error:' tf.out; } | tr -s '\n\t ' ' ' | cut -c1-260; }
apply() { tf apply -auto-approve "$@" || fail "apply failed: $(why)"; }
api() { curl -sS -X "$1" -H "X-Consul-Token: $ADMIN" ${3+--data-binary "$3"} "$URL/v1/$2" "${@:4}"; }
# pick EXPR: evaluates a Python expression over j, the JSON on stdin (None when it is not JSON).
pick() { python3 -c '
import json, sys
try: j = json.load(sys.stdin)
except ValueError: j = None
try: print(eval(sys.argv[1]))
except (LookupError, TypeError): print("absent")' "$1"; }
# expect PATH EXPR WANTED: what Consul holds.
expect() { local got; got=$(api GET "$1" | pick "$2"); [ "$got" = "$3" ] || fail "Consul $1 holds $got, wanted $3"; }
changes() { "$TF" show -json plan.bin | pick '"; ".join("%s %s %s" % ("+".join(c["actions"]), r["address"], sorted(k for k in (c["before"] or {}) if c["after"] and c["before"][k] != c["after"].get(k))) for r in j.get("resource_changes", []) for c in [r["change"]] if c["actions"] != ["no-op"]) or "outputs only"'; }
# settled WHEN [ARGS]: the plan is empty.
settled() { tf plan -detailed-exitcode -out=plan.bin "${@:2}"; case $? in 0) ;; 2) fail "plan not empty $1: $(changes)" ;; *) fail "plan failed $1: $(why)" ;; esac; }
put() { api PUT "$1" "$2" -f -o put.out || broken "PUT $1"; }
# noticed WHAT: the plan is not empty; it is then applied.
noticed() { tf plan -detailed-exitcode -out=plan.bin; case $? in 2) apply plan.bin ;; 0) fail "plan is empty although $1" ;; *) fail "plan failed after $1: $(why)" ;; esac; }
# relay: a loopback server at $RELAY in front of Consul; it logs to relay.log. Python on stdin may
# redefine before(method, path, body), whose (status, text) replaces Consul's answer, after(...) and wrap(socket).
relay() {
  { cat <<'PY'
import http.client, http.server, json, os, sys, time, urllib.parse
before = after = lambda *a: None
wrap = lambda s: s
PY
    cat
    cat <<'PY'
class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *a): pass
    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        path, headers = self.path.split("?")[0], []
        answer = before(self.command, path, body)
        if answer: status, data = answer[0], answer[1].encode()
        else:
            c = http.client.HTTPConnection(urllib.parse.urlsplit(sys.argv[1]).netloc)
            c.request(self.command, self.path, body, {k: v for k, v in self.headers.items() if k.lower() not in ("host", "accept-encoding")})
            r = c.getresponse()
            status, data = r.status, r.read()
            headers = [h for h in r.getheaders() if h[0].lower().startswith(("x-consul", "content-type"))]
            after(self.command, path, status, data)
        with open("relay.log", "a") as log: log.write("%s %s %d\n" % (self.command, path, status))
        self.send_response(status)
        for h in headers + [("Content-Length", str(len(data)))]: self.send_header(*h)
        self.end_headers()
        self.wfile.write(data)
    do_GET = do_PUT = do_POST = do_DELETE = serve
http.server.ThreadingHTTPServer.request_queue_size = 128
server = http.server.ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("SPARE_PORT", 0))), Handler)
server.socket = wrap(server.socket)
print(server.server_port, flush=True)
server.serve_forever()
PY
  } >relay.py
  : >relay.log; : >relay.port
  python3 relay.py "$URL" >relay.port 2>relay.err &
  trap "kill $!" EXIT
  for _ in $(seq 200); do [ -s relay.port ] && break; sleep 0.1; done
  [ -s relay.port ] || broken "the relay did not start"
  RELAY=127.0.0.1:$(cat relay.port)
}
