//! An HTTP client with TLS, timeouts, retries and cancellation, for synchronous callers.

mod attempt;
mod client;
mod dialect;
mod error;
mod grace;
mod locks;
mod pace;
mod proof;
mod proxy;
mod read_ahead;
mod request;
mod response;
mod retry;
mod send;
mod sender;
mod settings;
pub mod signals;
mod tls;

pub use client::Client;
pub use dialect::{Call, Dialect, NotFound, Signature};
pub use error::{Error, ErrorKind, Result};
pub use grace::clean_up;
pub use locks::Locks;
pub use pace::RateLimit;
pub use proof::Proof;
pub use read_ahead::ReadAhead;
pub use request::Request;
pub use reqwest::Method;
pub use response::Response;
pub use retry::{Backoff, Retry};
pub use settings::Settings;
pub use tls::Tls;
pub use tokio_util::sync::CancellationToken as Interrupt;
