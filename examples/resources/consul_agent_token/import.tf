import {
  to = consul_agent_token.default
  id = "default:3f1c9a52-7b0e-4d68-a1f4-5c2e8d90b7a3"
}
