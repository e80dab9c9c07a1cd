//! gRPC over raw messages. On the wire a unary call is a stream of one, so one path serves both.

use std::convert::Infallible;
use std::sync::Arc;

use bytes::{Buf, BufMut, Bytes};
use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream, StreamExt};
use hyper::body::Incoming;
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::server::{Grpc, ServerStreamingService};
use tonic::{Request, Response, Status};

use crate::engine::Engine;

/// The same limit as the Go providers have.
const MAX_MESSAGE_BYTES: usize = 256 << 20;

type Messages = BoxStream<'static, Result<Vec<u8>, Status>>;

pub async fn handle(
    engine: Arc<Engine>,
    request: http::Request<Incoming>,
) -> Result<http::Response<tonic::body::Body>, Infallible> {
    let path = request.uri().path().to_owned();
    if path == "/plugin.GRPCBroker/StartStream" {
        return Ok(Status::unimplemented(path).into_http());
    }
    let mut grpc = Grpc::new(Raw).max_decoding_message_size(MAX_MESSAGE_BYTES);
    Ok(grpc.server_streaming(Method { engine, path }, request).await)
}

struct Method {
    engine: Arc<Engine>,
    path: String,
}

impl ServerStreamingService<Bytes> for Method {
    type Response = Vec<u8>;
    type ResponseStream = Messages;
    type Future = BoxFuture<'static, Result<Response<Messages>, Status>>;

    fn call(&mut self, request: Request<Bytes>) -> Self::Future {
        let answer =
            answer(self.engine.clone(), std::mem::take(&mut self.path), request.into_inner());
        Box::pin(async { answer.await.map(Response::new) })
    }
}

async fn answer(engine: Arc<Engine>, path: String, request: Bytes) -> Result<Messages, Status> {
    let messages = match path.as_str() {
        // An open call stops gRPC from closing the connection as idle during a long apply.
        "/plugin.GRPCStdio/StreamStdio" => return Ok(stream::pending().boxed()),
        // Terraform hangs up next, which ends the process.
        "/plugin.GRPCController/Shutdown" => vec![Vec::new()],
        // These send nothing to a server, and are quicker to answer here than to hand to a thread.
        "/tfplugin6.Provider/ValidateResourceConfig"
        | "/tfplugin6.Provider/UpgradeResourceIdentity" => ask(&engine, &path, &request)?,
        _ => tokio::task::spawn_blocking(move || ask(&engine, &path, &request))
            .await
            .map_err(|error| Status::internal(error.to_string()))??,
    };
    Ok(stream::iter(messages).map(Ok).boxed())
}

fn ask(engine: &Engine, path: &str, request: &[u8]) -> Result<Vec<Vec<u8>>, Status> {
    let method = path.strip_prefix("/tfplugin6.Provider/").unwrap_or_default();
    let answer = engine.answer(method, request).ok_or_else(|| Status::unimplemented(path))?;
    answer.map_err(|error| Status::invalid_argument(format!("{error:#}")))
}

struct Raw;

impl Codec for Raw {
    type Encode = Vec<u8>;
    type Decode = Bytes;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Raw {
    type Item = Vec<u8>;
    type Error = Status;

    fn encode(&mut self, message: Vec<u8>, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.put_slice(&message);
        Ok(())
    }
}

impl Decoder for Raw {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining())))
    }
}
