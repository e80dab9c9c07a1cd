# path_prefix on a typed intention permission reaches Consul, so the allow covers that prefix and not every path.
# needs: consul >= 1.9
source lib.sh

put config '{"Kind":"service-defaults","Name":"ledger","Protocol":"http"}'
apply
expect config/service-intentions/ledger 'j["Sources"][0]["Permissions"][0]["HTTP"] == {"PathPrefix": "/prices", "Methods": ["GET"]}' True
settled "after apply"
pass "the prefix is in Consul"
