# A sensitive value written by consul_keys does not appear in the debug log.
# needs: consul >= 1.7
source lib.sh

export TF_VAR_password=plum-otter-4417
TF_LOG=DEBUG TF_LOG_PATH=debug.log apply
[ -s debug.log ] || broken "no log was written"
[ "$(api GET 'kv/shop/database/password?raw')" = "$TF_VAR_password" ] || fail "the value was not written"
line=$(grep -m1 -F "$TF_VAR_password" debug.log) && fail "the log holds the value: ${line: -110}"
pass "the value is not in the log"
