//! Serving HTTP to callers who have shown no token yet, and may be slow on purpose.

use std::pin::pin;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::middleware::map_request;
use axum::{BoxError, Router};
use futures::{Stream, StreamExt};
use guildhall_store::DRAIN_TIME;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::warn;

/// For a request's headers, and for a connection to stay idle between two requests.
const HEADER_TIME: Duration = Duration::from_secs(30);
const MAX_HEADER_BYTES: usize = 64 << 10;
/// A body gets [`HEADER_TIME`], and one second more for each so many bytes that have come.
const SLOWEST_BYTES_PER_SECOND: u32 = 4 << 10;
/// How an HTTP/2 connection begins.
const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const PAUSE: Duration = Duration::from_millis(100);

/// Serves until shutdown, then gives the requests in hand [`DRAIN_TIME`] to end.
pub async fn serve(listener: TcpListener, routes: Router, shutdown: CancellationToken) {
    let service = TowerToHyperService::new(routes.layer(map_request(limit_body_time)).with_state(()));
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().timer(TokioTimer::new()).header_read_timeout(HEADER_TIME).max_buf_size(MAX_HEADER_BYTES);
    builder.http2().timer(TokioTimer::new()).keep_alive_interval(HEADER_TIME);
    let open = TaskTracker::new();
    let accept = connections(listener).for_each(|socket| {
        let (builder, service, shutdown) = (builder.clone(), service.clone(), shutdown.clone());
        open.spawn(async move {
            let mut connection = pin!(builder.serve_connection_with_upgrades(TokioIo::new(socket), service));
            if shutdown.run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                connection.await.ok();
            }
        });
        async {}
    });
    shutdown.run_until_cancelled(accept).await;
    open.close();
    timeout(DRAIN_TIME, open.wait()).await.ok();
}

/// The connections that have shown which HTTP they speak. hyper starts its timers only then, and so would hold a
/// silent one for ever.
pub(crate) fn connections(listener: TcpListener) -> impl Stream<Item = TcpStream> {
    let accepted = futures::stream::unfold(listener, async |listener| {
        loop {
            match listener.accept().await {
                Ok((socket, _)) => return Some((socket, listener)),
                Err(error) => warn!("can't accept a connection: {error}"),
            }
            // The usual cause is a lack of file descriptors, which lasts a while.
            sleep(PAUSE).await;
        }
    });
    let greeted = accepted.map(async |socket| {
        socket.set_nodelay(true).ok();
        timeout(HEADER_TIME, shows_its_version(&socket)).await.is_ok_and(|has| has).then_some(socket)
    });
    // The limit on open files bounds these. One of our own would let silent callers keep the others out.
    greeted.buffer_unordered(usize::MAX).filter_map(std::future::ready)
}

async fn shows_its_version(socket: &TcpStream) -> bool {
    let mut start = [0; PREFACE.len()];
    loop {
        match socket.peek(&mut start).await {
            Ok(0) | Err(_) => return false,
            Ok(length) if length == PREFACE.len() || !PREFACE.starts_with(&start[..length]) => return true,
            Ok(_) => sleep(PAUSE).await,
        }
    }
}

async fn limit_body_time(request: Request) -> Request {
    request.map(|body| {
        let pieces = (body.into_data_stream(), Instant::now() + HEADER_TIME);
        Body::from_stream(futures::stream::try_unfold(pieces, async |(mut pieces, deadline)| {
            let next = timeout_at(deadline, pieces.next()).await.map_err(|_| "the request's body came too slowly")?;
            Ok::<_, BoxError>(next.transpose()?.map(|piece| {
                let earned = Duration::from_secs(piece.len() as u64) / SLOWEST_BYTES_PER_SECOND;
                (piece, (pieces, deadline + earned))
            }))
        }))
    })
}
