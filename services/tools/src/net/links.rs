//! Which links lead nowhere. A link is called broken only on evidence; any other failure leaves it unknown.

use std::time::Duration;

use futures::{StreamExt, stream};
use guildhall_proto::tools::{FetchRequest, LinkCheck, LinkState};

use super::{FetchError, Fetcher};

/// The most that one check takes.
pub const MAX_LINKS: usize = 200;
const AT_ONCE: usize = 8;
const TIME_LIMIT: Duration = Duration::from_secs(120);

impl Fetcher {
    /// One result for each address, in their order.
    pub async fn check_links(&self, urls: Vec<String>) -> Vec<LinkCheck> {
        let late = FetchError::Unreachable(format!("the check of all links ended after {} s", TIME_LIMIT.as_secs()));
        let mut checks = vec![judge(Err(late)); urls.len()];
        let fetch = |(at, url)| async move {
            let answer = self.fetch(&FetchRequest { url, skip_body: true, ..FetchRequest::default() }).await;
            (at, judge(answer.map(|page| page.status)))
        };
        let fetches = stream::iter(urls.into_iter().enumerate()).map(fetch).buffer_unordered(AT_ONCE);
        for (at, check) in fetches.take_until(tokio::time::sleep(TIME_LIMIT)).collect::<Vec<_>>().await {
            checks[at] = check;
        }
        checks
    }
}

fn judge(answer: Result<u32, FetchError>) -> LinkCheck {
    let state = match &answer {
        Ok(200..=299) => LinkState::Ok,
        Ok(404 | 410) | Err(FetchError::NoServer(_) | FetchError::BadUrl(_)) => LinkState::Broken,
        Err(FetchError::Refused(_)) => LinkState::Refused,
        // Sites turn programs away with all manner of statuses.
        Ok(_) | Err(FetchError::Unreachable(_)) => LinkState::Unknown,
    };
    let (status, detail) = match answer {
        Ok(status) => (status, format!("HTTP {status}")),
        Err(error) => (0, error.to_string()),
    };
    LinkCheck { state: state.into(), status, detail }
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    #[test]
    fn a_name_that_does_not_exist_is_broken_and_a_resolver_that_is_down_proves_nothing() {
        let state = |words: &str| {
            let error = io::Error::other(format!("failed to lookup address information: {words}"));
            judge(Err(FetchError::unanswered(&error))).state()
        };
        assert_eq!(state("Name or service not known"), LinkState::Broken);
        assert_eq!(state("Temporary failure in name resolution"), LinkState::Unknown);
    }
}
