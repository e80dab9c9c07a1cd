# A key with an empty value that is deleted outside Terraform is planned and written again.
# needs: consul >= 1.7
source lib.sh

apply
expect kv/shop/open 'j[0]["Key"]' shop/open
settled "after apply"
api DELETE kv/shop/open >/dev/null
noticed "the key was deleted"
expect kv/shop/open 'j[0]["Key"]' shop/open
settled "after the repair"
pass "the deleted key was written again"
