# insecure_https works when https is given in the address rather than in scheme.
# needs: consul >= 1.7
source lib.sh

# Consul's own mesh CA supplies a certificate that no client trusts.
for _ in $(seq 20); do
  api GET agent/connect/ca/leaf/relay | pick 'j["PrivateKeyPEM"] + j["CertPEM"]' >leaf.pem
  grep -q CERTIFICATE leaf.pem && break; sleep 0.5
done
grep -q CERTIFICATE leaf.pem || broken "Consul issued no leaf certificate"
relay <<'PY'
import ssl
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("leaf.pem")
wrap = lambda s: tls.wrap_socket(s, server_side=True)
PY
apply -var "address=$RELAY"
grep -q '^PUT' relay.log || fail "the write did not go through the https address"
expect kv/shop/hours 'j[0]["Key"]' shop/hours
pass "the key was written over https"
