//! A loopback HTTP server over a synchronous handler: the base of the relay and the simulators.

mod client;
mod connection;
mod message;
mod tls;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

pub(crate) use client::client_builder;
pub use client::send;
pub use message::{Reply, Request};
pub use tls::Certificates;

type Handler = dyn Fn(Request) -> Reply + Send + Sync;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap()
});

/// How a [`Server`] listens.
#[derive(Clone, Default)]
pub enum Transport {
    #[default]
    Plain,
    Tls(Certificates),
    /// TLS that refuses a client without a certificate from the same authority.
    MutualTls(Certificates),
    #[cfg(unix)]
    UnixSocket,
}

/// A running server. It stops, and closes its connections, when dropped.
pub struct Server {
    url: String,
    shared: Arc<Shared>,
    _socket_dir: Option<tempfile::TempDir>,
}

struct Shared {
    handler: Arc<Handler>,
    tls: Option<TlsAcceptor>,
    connections: AtomicUsize,
    stop: CancellationToken,
}

impl Server {
    /// Serves plain HTTP on a free port. Requests are handled in parallel, and may block.
    pub fn start(handler: impl Fn(Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::start_on(&Transport::Plain, handler)
    }

    pub fn start_on(
        transport: &Transport,
        handler: impl Fn(Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        Self::listen(transport, 0, handler).unwrap()
    }

    /// Like [`Server::start_on`], on a port of the caller's choice; 0 is any free one.
    pub fn listen(
        transport: &Transport,
        port: u16,
        handler: impl Fn(Request) -> Reply + Send + Sync + 'static,
    ) -> std::io::Result<Self> {
        let tls = match transport {
            Transport::Tls(certificates) => Some(certificates.server_config(tls::Clients::Any)),
            Transport::MutualTls(certificates) => {
                Some(certificates.server_config(tls::Clients::Certified))
            }
            _ => None,
        };
        let shared = Arc::new(Shared {
            handler: Arc::new(handler),
            tls: tls.map(|config| Arc::new(config).into()),
            connections: AtomicUsize::new(0),
            stop: CancellationToken::new(),
        });
        match transport {
            #[cfg(unix)]
            Transport::UnixSocket => Ok(Self::listen_unix(shared)),
            _ => Self::listen_tcp(port, shared),
        }
    }

    /// `http://127.0.0.1:PORT`, `https://127.0.0.1:PORT` or `unix://PATH`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The URL without its scheme.
    pub fn address(&self) -> &str {
        self.url.split_once("://").map_or(&self.url, |(_, address)| address)
    }

    /// How many connections were accepted so far.
    pub fn connections(&self) -> usize {
        self.shared.connections.load(Ordering::Relaxed)
    }

    fn listen_tcp(port: u16, shared: Arc<Shared>) -> std::io::Result<Self> {
        let listener = RUNTIME.block_on(tokio::net::TcpListener::bind(("127.0.0.1", port)))?;
        let scheme = if shared.tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        shared.spawn(|shared| async move {
            while let Ok((mut stream, _)) = listener.accept().await {
                let _ = stream.set_nodelay(true);
                shared.spawn(|shared| async move {
                    if !shared.serve(&mut stream).await {
                        // Closing with no linger sends a reset.
                        let _ = stream.set_zero_linger();
                    }
                });
            }
        });
        Ok(Self { url, shared, _socket_dir: None })
    }

    #[cfg(unix)]
    fn listen_unix(shared: Arc<Shared>) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("http.sock");
        let listener = RUNTIME.block_on(async { tokio::net::UnixListener::bind(&path) }).unwrap();
        shared.spawn(|shared| async move {
            while let Ok((stream, _)) = listener.accept().await {
                shared.spawn(|shared| async move {
                    shared.serve(stream).await;
                });
            }
        });
        Self { url: format!("unix://{}", path.display()), shared, _socket_dir: Some(dir) }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.stop.cancel();
    }
}

impl Shared {
    /// Runs a task until it ends or the server stops.
    fn spawn<F: Future<Output = ()> + Send + 'static>(
        self: &Arc<Self>,
        task: impl FnOnce(Arc<Self>) -> F,
    ) {
        RUNTIME.spawn(self.stop.clone().run_until_cancelled_owned(task(self.clone())));
    }

    /// Returns whether the connection may be closed in good order.
    async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin) -> bool {
        self.connections.fetch_add(1, Ordering::Relaxed);
        let Some(tls) = &self.tls else {
            return connection::serve(stream, self.handler.clone()).await;
        };
        match tls.accept(stream).await {
            Ok(stream) => connection::serve(stream, self.handler.clone()).await,
            // A reset could discard the alert that tells the client why.
            Err(_) => true,
        }
    }
}
