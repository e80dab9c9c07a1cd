# An ephemeral consul_acl_token_secret_id hands over a token secret that reaches neither state nor plan file (Terraform 1.10 or later).
# needs: consul >= 1.7
source lib.sh

apply
secret=$(api GET "acl/token/$(api GET acl/tokens | pick '[t["AccessorID"] for t in j if t["Description"] == "till"][0]')" | pick 'j["SecretID"]')
[ "$(cat delivered.txt)" = "$secret" ] || fail "the delivered value is not the token's secret"
settled "after apply"
grep -qF "$secret" terraform.tfstate && fail "the secret is in state"
python3 -c 'import sys, zipfile; z = zipfile.ZipFile("plan.bin"); sys.exit(any(sys.argv[1].encode() in z.read(n) for n in z.namelist()))' "$secret" || fail "the secret is in the plan file"
pass "the secret was delivered and stored nowhere"
