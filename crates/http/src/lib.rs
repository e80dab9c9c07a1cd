//! An HTTP client with TLS, timeouts, retries and cancellation, for synchronous callers.

mod client;
mod error;
mod grace;
mod locks;
mod pace;
mod proxy;
mod read_ahead;
mod request;
mod retry;
mod send;
mod settings;
mod tls;

pub use client::Client;
pub use error::{Error, ErrorKind, Result};
pub use locks::Locks;
pub use pace::RateLimit;
pub use read_ahead::ReadAhead;
pub use request::{Request, Response};
pub use reqwest::Method;
pub use retry::{Backoff, Verdict};
pub use settings::Settings;
pub use tls::Tls;
pub use tokio_util::sync::CancellationToken as Interrupt;
