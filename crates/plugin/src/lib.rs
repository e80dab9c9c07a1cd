//! Terraform's plugin protocol and the engine that plans and applies resources.
