//! An HTTP client with TLS, timeouts, retries and cancellation.
