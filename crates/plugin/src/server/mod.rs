//! The plugin process: handshake, one connection from Terraform, and a clean exit.

mod grpc;
mod listener;
mod tls;

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;
use std::{env, io};

use anyhow::{Context, Result, ensure};
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use palisade_http::signals::Signals;
use palisade_output::{log, warn};
use tokio::time::timeout;

use crate::Definition;
use crate::engine::Engine;
use listener::{Listener, Stream};
use tls::Tls;

const MAGIC_COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
const CONNECT_WAIT: Duration = Duration::from_secs(120);
const HANDSHAKE_WAIT: Duration = Duration::from_secs(30);

/// Serves the provider to the Terraform that started this process, until it hangs up.
pub fn serve(definition: Definition) -> Result<()> {
    ensure!(
        env::var("TF_PLUGIN_MAGIC_COOKIE").is_ok_and(|cookie| cookie == MAGIC_COOKIE),
        "under this name Palisade is a provider, which Terraform or OpenTofu starts. \
         To set it up, run `palisade install`."
    );
    let versions = env::var("PLUGIN_PROTOCOL_VERSIONS").unwrap_or_default();
    ensure!(versions.split(',').any(|it| it == "6"), "Palisade needs Terraform 1.0 or later");

    if is_debugging() {
        log::turn_on();
    }
    let engine = Arc::new(Engine::new(definition));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(converse(engine.clone()));
    // If Terraform was killed, dropping the runtime waits for the writes in flight.
    engine.hang_up();
    drop(runtime);
    engine.disconnect();
    outcome
}

/// Terraform takes a level that it does not know, such as `1`, for `trace`.
fn is_debugging() -> bool {
    let mut levels = ["TF_LOG_PROVIDER", "TF_LOG"].into_iter().filter_map(|it| env::var(it).ok());
    let level = levels.find(|level| !level.is_empty());
    level.is_some_and(|it| !["off", "error", "warn", "info"].contains(&it.to_lowercase().as_str()))
}

async fn converse(engine: Arc<Engine>) -> Result<()> {
    // A signal reaches the whole process group. Dying would lose an object that is being created,
    // so the provider waits until Terraform says `StopProvider`, or hangs up.
    let _ignored = Signals::catch()?;

    let tls = env::var("PLUGIN_CLIENT_CERT").ok().map(|pem| Tls::new(&pem)).transpose()?;
    let listener = Listener::bind().await?;
    let certificate = tls.as_ref().map_or("", |tls| &tls.certificate);
    writeln!(io::stdout(), "1|6|{}|grpc|{certificate}", listener.address()?)?;

    let stream = timeout(CONNECT_WAIT, accept(&listener, tls.as_ref())).await;
    let stream = stream.context("Terraform did not connect")??;
    drop(listener);

    let service = service_fn(move |request| grpc::handle(engine.clone(), request));
    // However the connection ends, Terraform is done with this process.
    let _ = http2::Builder::new(TokioExecutor::new())
        .serve_connection(TokioIo::new(stream), service)
        .await;
    Ok(())
}

/// Waits for the one peer that holds Terraform's key.
async fn accept(listener: &Listener, tls: Option<&Tls>) -> Result<Box<dyn Stream>> {
    loop {
        let stream = listener.accept().await?;
        let Some(tls) = tls else { return Ok(stream) };
        match timeout(HANDSHAKE_WAIT, tls.acceptor.accept(stream)).await {
            Ok(Ok(stream)) => return Ok(Box::new(stream)),
            // Terraform itself only says "Plugin did not respond".
            Ok(Err(error)) => warn(format!("[ERROR] refused a connection: {error}")),
            Err(_) => warn("[ERROR] refused a connection: no TLS handshake"),
        }
    }
}
