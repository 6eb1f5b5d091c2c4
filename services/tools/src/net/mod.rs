//! Fetching what a model or a stranger names, without reaching into the network that we run in.

mod address;
mod links;
pub(crate) mod proxy;
pub(crate) mod redirects;

use std::error::Error;
use std::io::{self, ErrorKind::ConnectionRefused};
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use guildhall_config::{FetchSettings, Secret};
use guildhall_proto::tools::{FetchRequest, FetchResponse};
use guildhall_text::first_bytes;
use reqwest::dns::{Name, Resolve, Resolving};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Client, ClientBuilder, Response, redirect};
use tonic::Status;
use url::{Host, Url};

pub use self::links::MAX_LINKS;
use crate::output::ToolError;
use guildhall_media::is_media;

const MAX_URL_BYTES: usize = 8000;
const CONNECT_TIME: Duration = Duration::from_secs(10);

/// Why there is no response.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FetchError {
    #[error("{0}")]
    BadUrl(String),
    /// The guard stopped it, and nothing was sent there.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Unreachable(String),
    /// The name does not exist, or nothing listens at its address.
    #[error("{0}")]
    NoServer(String),
}

/// What the resolvers of glibc, musl and macOS say of a name that does not exist. The standard library gives no code.
const NO_SUCH_NAME: [&str; 4] =
    ["Name or service not known", "No address associated", "Name does not resolve", "nodename nor servname"];

impl FetchError {
    fn unanswered(cause: &(dyn Error + 'static)) -> Self {
        let why = format!("no answer came: {cause}");
        let is_turned_down = cause.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == ConnectionRefused);
        match is_turned_down || NO_SUCH_NAME.iter().any(|words| why.contains(words)) {
            true => Self::NoServer(why),
            false => Self::Unreachable(why),
        }
    }
}

impl From<FetchError> for Status {
    fn from(error: FetchError) -> Self {
        match error {
            FetchError::BadUrl(why) => Self::invalid_argument(why),
            FetchError::Refused(why) => Self::permission_denied(why),
            FetchError::Unreachable(why) | FetchError::NoServer(why) => Self::failed_precondition(why),
        }
    }
}

impl From<FetchError> for ToolError {
    fn from(error: FetchError) -> Self {
        Status::from(error).into()
    }
}

impl From<reqwest::Error> for FetchError {
    /// Without the URL, which may hold a key.
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let root = std::iter::successors(Some(&error as &(dyn Error + 'static)), |error| (*error).source()).last();
        let root = root.unwrap_or(&error);
        root.downcast_ref::<Self>().cloned().unwrap_or_else(|| Self::unanswered(root))
    }
}

/// How much of a body is downloaded.
#[derive(Clone, Copy)]
pub(crate) enum Wanted {
    Nothing,
    Page,
    /// As much as of a page, unless it begins as a document, a picture or a recording does.
    PageOrFile,
}

pub struct Fetcher {
    settings: FetchSettings,
    guarded: Client,
    /// For the places that the config itself names.
    open: Client,
}

impl Fetcher {
    pub fn new(settings: &FetchSettings) -> Result<Self, FetchError> {
        // A proxy would resolve names where the guard can't see.
        let guarded = client().no_proxy().dns_resolver(PublicOnly).build()?;
        Ok(Self { settings: settings.clone(), guarded, open: client().build()? })
    }

    /// Follows no redirect, so a credential goes only where the config says.
    pub(crate) fn open_client(&self) -> &Client {
        &self.open
    }

    pub async fn fetch(&self, request: &FetchRequest) -> Result<FetchResponse, FetchError> {
        let bad_header = |_| FetchError::BadUrl("one of its headers is not valid HTTP".to_owned());
        let headers = HeaderMap::try_from(&request.headers).map_err(bad_header)?;
        self.fetch_with(&request.url, headers, if request.skip_body { Wanted::Nothing } else { Wanted::Page }, |url| {
            match request.only_hosts.is_empty() || is_listed(&request.only_hosts, url) {
                true => Ok(()),
                false => Err(format!("{} is not one of the hosts that this fetch may reach", host_of(url))),
            }
        })
        .await
    }

    /// `admit` is asked of the URL, and of each one that it redirects to.
    pub(crate) async fn fetch_where(
        &self,
        url: &str,
        wanted: Wanted,
        admit: impl Fn(&Url) -> Result<(), String>,
    ) -> Result<FetchResponse, FetchError> {
        self.fetch_with(url, HeaderMap::new(), wanted, admit).await
    }

    /// The headers may hold a key, so they go to the first address's origin alone.
    async fn fetch_with(
        &self,
        url: &str,
        headers: HeaderMap,
        wanted: Wanted,
        admit: impl Fn(&Url) -> Result<(), String>,
    ) -> Result<FetchResponse, FetchError> {
        let FetchSettings { timeout_seconds, max_redirects, max_bytes, max_file_bytes, .. } = self.settings;
        let follow = async {
            let mut url = parse(url)?;
            let origin = url.origin();
            for _ in 0..=max_redirects {
                admit(&url).map_err(FetchError::Refused)?;
                let headers = if url.origin() == origin { headers.clone() } else { HeaderMap::new() };
                let response = self.client_for(&url)?.get(url.clone()).headers(headers).send().await?;
                let header =
                    |name| response.headers().get(name).map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned());
                if let Some(location) = header(LOCATION).filter(|_| response.status().is_redirection()) {
                    url = parse(url.join(&location).as_ref().map_or(location.as_str(), Url::as_str))?;
                    continue;
                }
                let (status, content_type) =
                    (response.status().as_u16().into(), header(CONTENT_TYPE).unwrap_or_default());
                let (body, truncated) = match wanted {
                    Wanted::Nothing => Default::default(),
                    Wanted::Page => body(response, max_bytes as usize).await?,
                    Wanted::PageOrFile => {
                        body_within(response, |start| if is_media(start) { max_file_bytes } else { max_bytes } as usize)
                            .await?
                    }
                };
                return Ok(FetchResponse { status, url: url.into(), content_type, body, truncated });
            }
            Err(FetchError::Unreachable(format!("it redirects more than {max_redirects} times")))
        };
        let late = |_| FetchError::Unreachable(format!("no complete answer came in {timeout_seconds} s"));
        tokio::time::timeout(Duration::from_secs(timeout_seconds.into()), follow).await.map_err(late)?
    }

    /// Whether the config lets a host have a private address.
    fn is_allowed(&self, host: &str, port: u16) -> bool {
        lists(&self.settings.allow_hosts, host, port)
    }

    /// The addresses at which a host may be dialled.
    async fn addresses(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>, FetchError> {
        look_up(host, port, self.is_allowed(host, port)).await
    }

    fn client_for(&self, url: &Url) -> Result<&Client, FetchError> {
        if is_listed(&self.settings.allow_hosts, url) {
            return Ok(&self.open);
        }
        // An address is dialled as it stands, and never reaches the resolver.
        let written = match url.host() {
            Some(Host::Ipv4(address)) => IpAddr::V4(address),
            Some(Host::Ipv6(address)) => IpAddr::V6(address),
            _ => return Ok(&self.guarded),
        };
        if address::is_public(written) { Ok(&self.guarded) } else { Err(not_public(&host_of(url))) }
    }
}

fn client() -> ClientBuilder {
    let name = concat!("Guildhall/", env!("CARGO_PKG_VERSION"));
    Client::builder().user_agent(name).redirect(redirect::Policy::none()).connect_timeout(CONNECT_TIME)
}

/// The connection is made to the very addresses that were checked, so a name can't change its answer in between.
struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move { Ok(Box::new(look_up(name.as_str(), 0, false).await?.into_iter()) as _) })
    }
}

async fn look_up(host: &str, port: u16, may_be_private: bool) -> Result<Vec<SocketAddr>, FetchError> {
    let found = tokio::net::lookup_host((host.trim_matches(['[', ']']), port)).await;
    let addresses: Vec<_> = found.map_err(|error| FetchError::unanswered(&error))?.collect();
    match may_be_private || addresses.iter().all(|found| address::is_public(found.ip())) {
        true => Ok(addresses),
        false => Err(not_public(host)),
    }
}

fn not_public(host: &str) -> FetchError {
    FetchError::Refused(format!("{host} is a private or local address; only tools.web.fetch.allowHosts can allow it"))
}

pub(crate) fn parse(url: &str) -> Result<Url, FetchError> {
    let bad = |why: &str| FetchError::BadUrl(format!("{:?} can't be fetched: {why}", first_bytes(url, 200)));
    match Url::parse(url).map_err(|error| bad(&error.to_string()))? {
        _ if url.len() > MAX_URL_BYTES => Err(bad("it is over 8,000 bytes")),
        parsed if matches!(parsed.scheme(), "http" | "https") => Ok(parsed),
        _ => Err(bad("only http and https addresses can")),
    }
}

pub(crate) fn host_of(url: &Url) -> String {
    url.host_str().unwrap_or_default().trim_end_matches('.').to_owned()
}

pub(crate) fn is_listed(hosts: &[String], url: &Url) -> bool {
    lists(hosts, &host_of(url), url.port_or_known_default().unwrap_or_default())
}

fn lists(hosts: &[String], host: &str, port: u16) -> bool {
    let with_port = format!("{host}:{port}");
    hosts.iter().any(|listed| listed.eq_ignore_ascii_case(host) || listed.eq_ignore_ascii_case(&with_port))
}

/// Up to `limit` bytes, and whether there were more.
pub(crate) async fn body(response: Response, limit: usize) -> Result<(Vec<u8>, bool), FetchError> {
    body_within(response, |_| limit).await
}

async fn body_within(
    mut response: Response,
    limit_for: impl Fn(&[u8]) -> usize,
) -> Result<(Vec<u8>, bool), FetchError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        let limit = limit_for(&body);
        if body.len() > limit {
            body.truncate(limit);
            return Ok((body, true));
        }
    }
    Ok((body, false))
}

/// Headers from the config, with their secrets resolved.
pub(crate) fn headers<'a>(
    written: impl IntoIterator<Item = (&'a String, &'a Secret)>,
    snapshot: &guildhall_store::Snapshot,
) -> Result<HeaderMap, ToolError> {
    let header = |(name, secret): (&String, &Secret)| {
        let bad = || ToolError::failed(format!("the header {name:?} in the config is not valid HTTP"));
        let mut value = HeaderValue::try_from(crate::redact::reveal(snapshot, secret)?).map_err(|_| bad())?;
        value.set_sensitive(true);
        Ok((HeaderName::try_from(name).map_err(|_| bad())?, value))
    };
    written.into_iter().map(header).collect()
}
