import {
  to = consul_acl_token_role_attachment.pager_oncall
  id = "pager:oncall"
}
