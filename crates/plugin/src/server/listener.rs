//! Where Terraform connects: a Unix socket if one can be made, else loopback TCP.

use std::io;
use std::net::Ipv4Addr;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub enum Listener {
    #[cfg(unix)]
    Unix(tokio::net::UnixListener, std::path::PathBuf),
    Tcp(TcpListener),
}

impl Listener {
    pub async fn bind() -> io::Result<Self> {
        // A long `TMPDIR` overflows the socket address.
        #[cfg(unix)]
        {
            let path = std::env::temp_dir().join(format!("palisade-{:016x}", fastrand::u64(..)));
            if let Ok(listener) = tokio::net::UnixListener::bind(&path) {
                return Ok(Self::Unix(listener, path));
            }
        }
        TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map(Self::Tcp)
    }

    /// As the handshake line gives it.
    pub fn address(&self) -> io::Result<String> {
        Ok(match self {
            #[cfg(unix)]
            Self::Unix(_, path) => format!("unix|{}", path.display()),
            Self::Tcp(listener) => format!("tcp|{}", listener.local_addr()?),
        })
    }

    pub async fn accept(&self) -> io::Result<Box<dyn Stream>> {
        Ok(match self {
            #[cfg(unix)]
            Self::Unix(listener, _) => Box::new(listener.accept().await?.0),
            Self::Tcp(listener) => {
                let (stream, _) = listener.accept().await?;
                stream.set_nodelay(true)?;
                Box::new(stream)
            }
        })
    }
}

#[cfg(unix)]
impl Drop for Listener {
    fn drop(&mut self) {
        if let Self::Unix(_, path) = self {
            let _ = std::fs::remove_file(path);
        }
    }
}
