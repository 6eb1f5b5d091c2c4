//! `--check-links`: the cited links, fetched under the same address guard as `web_fetch`.

use futures::{StreamExt, stream};
use guildhall_config::Config;
use guildhall_proto::tools::FetchRequest;
use guildhall_scorer::geo::CitedLink;
use guildhall_tools::net::{FetchError, Fetcher};
use serde::Serialize;

use crate::Failure;

const MAX_LINKS: usize = 200;
const AT_ONCE: usize = 8;

#[derive(Serialize)]
pub struct Checked {
    url: String,
    line: usize,
    state: State,
    detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Ok,
    Broken,
    /// The guard kept it from being fetched. A reader could not open it either.
    Refused,
    /// The site turns programs away, or is in trouble just now.
    Unknown,
}

impl Checked {
    pub fn is_broken(&self) -> bool {
        matches!(self.state, State::Broken | State::Refused)
    }
}

pub async fn check(config: &Config, links: Vec<CitedLink>) -> Result<Vec<Checked>, Failure> {
    if links.len() > MAX_LINKS {
        return Err(Failure::refused(format!(
            "--check-links takes at most {MAX_LINKS} links an article, not {}",
            links.len()
        )));
    }
    guildhall_rpc::install_tls();
    let fetcher = &Fetcher::new(&config.tools.web.fetch).map_err(Failure::cannot)?;
    let check = async |CitedLink { address, line, .. }| {
        let request = FetchRequest { url: address, skip_body: true, ..FetchRequest::default() };
        let (state, detail) = match fetcher.fetch(&request).await {
            Ok(page) => (state_of(page.status), format!("HTTP {}", page.status)),
            Err(error @ FetchError::Refused { .. }) => (State::Refused, error.to_string()),
            Err(error) => (State::Broken, error.to_string()),
        };
        Checked { url: request.url, line, state, detail }
    };
    Ok(stream::iter(links).map(check).buffered(AT_ONCE).collect().await)
}

fn state_of(status: u32) -> State {
    match status {
        200..=299 => State::Ok,
        401 | 403 | 429 | 500.. => State::Unknown,
        _ => State::Broken,
    }
}

pub fn describe(links: &[Checked]) -> String {
    let doubtful = links.iter().filter(|link| link.state != State::Ok);
    let lines =
        doubtful.clone().map(|Checked { url, line, detail, .. }| format!("\n   !  line {line}: {url}: {detail}"));
    let (all, lines) = (links.len(), lines.collect::<String>());
    format!("Links (no part of the score): {} of {all} answered.{lines}", all - doubtful.count())
}
