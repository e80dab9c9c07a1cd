//! Serves one connection, and misbehaves on it when the reply says so.

use std::future::pending;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Either, Full};
use hyper::body::{Body, Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::{Sleep, sleep};

use super::Handler;
use super::message::{Delivery, Request, header_pairs};

/// Returns whether the connection ended in good order.
pub(super) async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    handler: Arc<Handler>,
) -> bool {
    let service = service_fn(|request| answer(request, handler.clone()));
    http1::Builder::new().serve_connection(TokioIo::new(stream), service).await.is_ok()
}

async fn answer(
    request: http::Request<Incoming>,
    handler: Arc<Handler>,
) -> anyhow::Result<http::Response<Either<Full<Bytes>, CutBody>>> {
    let (head, body) = request.into_parts();
    let request = Request {
        method: head.method.to_string(),
        path: head.uri.path().into(),
        query: head.uri.query().unwrap_or_default().into(),
        headers: header_pairs(&head.headers),
        body: body.collect().await?.to_bytes().into(),
    };
    let reply = tokio::task::spawn_blocking(move || handler(request)).await?;

    let mut response = http::Response::builder().status(reply.status);
    for (name, value) in &reply.headers {
        response = response.header(name, value);
    }
    let body = Bytes::from(reply.body);
    Ok(match reply.delivery {
        Delivery::Whole => response.body(Either::Left(Full::new(body)))?,
        Delivery::Cut => {
            response.header("content-length", body.len()).body(Either::Right(CutBody {
                half: Some(body.slice(..body.len() / 2)),
                flush: Box::pin(sleep(Duration::from_millis(20))),
            }))?
        }
        Delivery::Reset => anyhow::bail!("reset on purpose"),
        Delivery::Hang => pending().await,
    })
}

/// Yields half a body, pauses so that hyper sends it, and then fails.
struct CutBody {
    half: Option<Bytes>,
    flush: Pin<Box<Sleep>>,
}

impl Body for CutBody {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        if let Some(half) = self.half.take() {
            return Poll::Ready(Some(Ok(Frame::data(half))));
        }
        ready!(self.flush.as_mut().poll(context));
        Poll::Ready(Some(Err(io::Error::other("cut on purpose"))))
    }
}
