//! Carrying a command's connections and requests to where the gate lets them go.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, HOST, RANGE, UPGRADE};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use reqwest::Body;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader, copy_bidirectional_with_sizes};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

use super::gate::{Denial, Gate};
use super::hosts::Target;
use super::keys::Masker;
use super::{Keys, PROXY_PORT, authority};
use crate::net::{CONNECT_TIME, FetchError};

const TLS_HANDSHAKE: u8 = 0x16;
const BUFFER_BYTES: usize = 64 << 10;
/// A larger body is passed on as it is, with no key put into it.
const MAX_SWAPPED_BYTES: u64 = 1 << 20;
const HOP_BY_HOP: [&str; 7] =
    ["connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "transfer-encoding", "upgrade"];

trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for T {}

/// A connection that the gate has let through.
enum Route {
    /// Its bytes are passed on unread.
    Tunnel(TcpStream),
    /// Its requests are read, to add a key or to let only downloads by.
    Read(Target, bool),
}

pub async fn accept(gate: Arc<Gate>, listener: TcpListener) {
    while let Ok(slot) = gate.connections.clone().acquire_owned().await {
        let Ok((client, _)) = listener.accept().await else {
            // Most likely no file can be opened just now.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        client.set_nodelay(true).ok();
        let serving = serve(gate.clone(), client);
        gate.spawn(async move {
            serving.await;
            drop(slot);
        });
    }
}

async fn serve(gate: Arc<Gate>, client: TcpStream) -> Option<()> {
    let dialled = client.local_addr().ok()?;
    if dialled.port() == PROXY_PORT {
        return as_proxy(gate, client).await;
    }
    let host = gate.names.name_of(dialled.ip()).unwrap_or_else(|| gate.name_of_own(dialled));
    let target = Target::parse(&format!("{host}:{}", dialled.port()))?;
    follow(&gate, route(&gate, target).await.ok()?, client).await
}

/// A `CONNECT` is the last request of its connection, so the tunnel goes on here and keeps the connection's slot.
async fn as_proxy(gate: Arc<Gate>, client: TcpStream) -> Option<()> {
    let connected = Arc::new(parking_lot::Mutex::new(None));
    let answer = |request: Request<Incoming>| {
        let (gate, connected) = (gate.clone(), connected.clone());
        answered(async move {
            let written = request.uri().to_string();
            let target = Target::parse(&written).ok_or_else(|| Denial::Guarded("it names no host".to_owned()))?;
            if request.method() == Method::CONNECT {
                let route = route(&gate, target).await?;
                *connected.lock() = Some((route, hyper::upgrade::on(request)));
                return Ok(Response::new(Body::default()));
            }
            let is_download_only = gate.admit(&target).await?;
            let scheme = if request.uri().scheme_str() == Some("https") { "https" } else { "http" };
            forward(&gate, scheme, &target, is_download_only, request).await
        })
    };
    http1::Builder::new().serve_connection(TokioIo::new(client), service_fn(answer)).with_upgrades().await.ok()?;
    let (route, upgrade) = connected.lock().take()?;
    follow(&gate, route, TokioIo::new(upgrade.await.ok()?)).await
}

async fn route(gate: &Gate, target: Target) -> Result<Route, Denial> {
    let is_download_only = gate.admit(&target).await?;
    // The other low ports are for mail and the like.
    let may_be_http = target.is_web() || target.port >= 1024;
    if is_download_only || may_be_http && gate.keys_for(&target).is_some() {
        return Ok(Route::Read(target, is_download_only));
    }
    let addresses = gate.resolve(&target).await?;
    let dialled = timeout(CONNECT_TIME, TcpStream::connect(addresses.as_slice())).await;
    let server = dialled.map_err(Into::into).flatten();
    let server = server.map_err(|error| Denial::Unreachable(format!("{target} does not answer: {error}")))?;
    server.set_nodelay(true).ok();
    Ok(Route::Tunnel(server))
}

async fn follow(gate: &Arc<Gate>, route: Route, mut client: impl Stream) -> Option<()> {
    let (target, is_download_only) = match route {
        Route::Tunnel(mut server) => {
            return copy_bidirectional_with_sizes(&mut client, &mut server, BUFFER_BYTES, BUFFER_BYTES)
                .await
                .ok()
                .map(drop);
        }
        Route::Read(target, is_download_only) => (target, is_download_only),
    };
    let mut client = BufReader::new(client);
    let (scheme, client): (_, Box<dyn Stream>) = match *client.fill_buf().await.ok()?.first()? {
        TLS_HANDSHAKE => ("https", Box::new(authority::posing_as(&target.host).ok()?.accept(client).await.ok()?)),
        _ => ("http", Box::new(client)),
    };
    let answer = |request| {
        let (gate, target) = (gate.clone(), target.clone());
        answered(async move { forward(&gate, scheme, &target, is_download_only, request).await })
    };
    http1::Builder::new().serve_connection(TokioIo::new(client), service_fn(answer)).await.ok()
}

async fn answered(
    response: impl Future<Output = Result<Response<Body>, Denial>>,
) -> Result<Response<Body>, Infallible> {
    Ok(response.await.unwrap_or_else(|denial| {
        let mut refusal = Response::new(Body::from(format!("The sandbox did not pass this request on: {denial}.\n")));
        let is_failure = matches!(denial, Denial::Unreachable(_));
        *refusal.status_mut() = if is_failure { StatusCode::BAD_GATEWAY } else { StatusCode::FORBIDDEN };
        refusal
    }))
}

/// The request goes to the target that was admitted, whatever its own `Host` says.
async fn forward(
    gate: &Gate,
    scheme: &str,
    target: &Target,
    is_download_only: bool,
    request: Request<Incoming>,
) -> Result<Response<Body>, Denial> {
    let (mut head, body) = request.into_parts();
    if is_download_only && !(matches!(head.method, Method::GET | Method::HEAD) && body.is_end_stream()) {
        return Err(gate.refuse(target, Denial::Upload).await);
    }
    if head.headers.get(UPGRADE).is_some_and(|to| to == "websocket") && gate.keys_for(target).is_some() {
        return Err(gate.refuse(target, Denial::Upgrade).await);
    }
    gate.resolve(target).await?;
    let path = head.uri.path_and_query().map(|it| it.as_str()).filter(|it| it.starts_with('/')).unwrap_or("/");
    let mut url = crate::net::parse(&format!("{scheme}://{}:{}{path}", target.host, target.port))?;
    let settings = gate.toolbox.settings();
    let fetcher = settings.fetcher()?;
    // A key crosses the internet only inside TLS.
    let keys = gate.keys_for(target).filter(|_| scheme == "https" || fetcher.is_allowed(&target.host, target.port));
    drop_hop_by_hop(&mut head.headers);
    head.headers.remove(HOST);
    let masker = keys.map(|keys| keys.put_in(&mut url, &mut head.headers));
    let body = match keys {
        Some(keys) => with_keys(keys, &mut head.headers, body).await?,
        None => Body::wrap(body),
    };
    let request = fetcher.client_for(&url)?.request(head.method, url).headers(head.headers).body(body);
    let mut response = Response::<Body>::from(request.send().await.map_err(FetchError::from)?);
    drop_hop_by_hop(response.headers_mut());
    Ok(match masker {
        Some(masker) => without_keys(masker, response),
        None => response,
    })
}

async fn with_keys(keys: &Keys, headers: &mut HeaderMap, body: Incoming) -> Result<Body, Denial> {
    // A key could not be found in an answer that is compressed, or comes in parts.
    headers.remove(ACCEPT_ENCODING);
    headers.remove(RANGE);
    if !keys.is_for_script || body.size_hint().exact().is_none_or(|size| size == 0 || size > MAX_SWAPPED_BYTES) {
        return Ok(Body::wrap(body));
    }
    let whole = body.collect().await.map_err(|error| Denial::Unreachable(error.to_string()))?.to_bytes();
    headers.remove(CONTENT_LENGTH);
    Ok(str::from_utf8(&whole).map(|text| keys.swap(text).into()).unwrap_or_else(|_| whole.clone().into()))
}

fn without_keys(mut masker: Masker, mut response: Response<Body>) -> Response<Body> {
    for value in response.headers_mut().values_mut() {
        *value = HeaderValue::from_bytes(&masker.whole(value.as_bytes())).unwrap_or(HeaderValue::from_static(""));
    }
    response.map(|body| {
        let chunks = body.into_data_stream().map(Some).chain(stream::iter([None]));
        Body::wrap_stream(chunks.map(move |chunk| chunk.transpose().map(|chunk| masker.next(chunk.as_deref()))))
    })
}

fn drop_hop_by_hop(headers: &mut HeaderMap) {
    for name in HOP_BY_HOP {
        headers.remove(name);
    }
}
