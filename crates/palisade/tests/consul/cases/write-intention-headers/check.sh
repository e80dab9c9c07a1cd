# A header condition on a typed intention permission reaches Consul, so the allow is no wider than written.
# needs: consul >= 1.9
source lib.sh

put config '{"Kind":"service-defaults","Name":"ledger","Protocol":"http"}'
apply
expect config/service-intentions/ledger 'j["Sources"][0]["Permissions"][0]["HTTP"] == {"PathExact": "/refunds", "Header": [{"Name": "x-shift", "Exact": "manager"}]}' True
settled "after apply"
pass "the header condition is in Consul"
