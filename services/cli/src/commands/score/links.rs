//! `--check-links`: the cited links, fetched under the same address guard as `web_fetch`.

use guildhall_config::Config;
use guildhall_proto::tools::{LinkCheck, LinkState};
use guildhall_scorer::geo::CitedLink;
use guildhall_tools::net::{Fetcher, MAX_LINKS};
use serde::Serialize;

use crate::Failure;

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
    let fetcher = Fetcher::new(&config.tools.web.fetch).map_err(Failure::cannot)?;
    let checks = fetcher.check_links(links.iter().map(|link| link.address.clone()).collect()).await;
    let checked = |(link, check): (CitedLink, LinkCheck)| {
        let state = match check.state() {
            LinkState::Ok => State::Ok,
            LinkState::Broken => State::Broken,
            LinkState::Refused => State::Refused,
            LinkState::Unknown | LinkState::Unspecified => State::Unknown,
        };
        Checked { url: link.address, line: link.line, state, detail: check.detail }
    };
    Ok(links.into_iter().zip(checks).map(checked).collect())
}

pub fn describe(links: &[Checked]) -> String {
    let doubtful = links.iter().filter(|link| link.state != State::Ok);
    let lines =
        doubtful.clone().map(|Checked { url, line, detail, .. }| format!("\n   !  line {line}: {url}: {detail}"));
    let (all, lines) = (links.len(), lines.collect::<String>());
    format!("Links (no part of the score): {} of {all} answered.{lines}", all - doubtful.count())
}
