//! Pages of lists. A list that is too long to hold whole is paged in the store.

use guildhall_store::StoreError;
use tonic::Status;

use crate::store_status;

/// How many entries a list's pages have.
#[derive(Debug, Clone, Copy)]
pub struct PageLimits {
    /// For a request that names no size.
    pub default: u32,
    pub max: u32,
}

impl PageLimits {
    /// The limits of a list whose RPC states none.
    pub const USUAL: Self = Self { default: 50, max: 200 };

    pub fn size(self, asked: u32) -> usize {
        (if asked == 0 { self.default } else { asked.min(self.max) }) as usize
    }
}

pub fn bad_token() -> Status {
    store_status(StoreError::BadPageToken)
}

/// The position that a token of [`by_offset`] stands for.
pub fn offset(token: &str) -> Result<usize, Status> {
    if token.is_empty() { Ok(0) } else { token.parse().map_err(|_| bad_token()) }
}

/// One page of a list in its own order, and the next page's token.
pub fn by_offset<T>(all: Vec<T>, size: usize, token: &str) -> Result<(Vec<T>, String), Status> {
    let start = offset(token)?;
    let end = start.saturating_add(size);
    let next = if end < all.len() { end.to_string() } else { String::new() };
    Ok((all.into_iter().take(end).skip(start).collect(), next))
}

/// One page in the order of `key`. The token is the page's last key, so nothing is skipped when the list changes.
pub fn by_key<T>(mut all: Vec<T>, size: usize, token: &str, key: impl Fn(&T) -> String) -> (Vec<T>, String) {
    all.retain(|item| key(item).as_str() > token);
    all.sort_by_cached_key(&key);
    let has_more = all.len() > size;
    all.truncate(size);
    let next = all.last().filter(|_| has_more).map(key).unwrap_or_default();
    (all, next)
}

/// Reads a whole list from a service. `page` takes a page's token, and gives its entries and the next page's token.
pub async fn collect<T, Page>(page: impl FnMut(String) -> Page) -> Result<Vec<T>, Status>
where
    Page: Future<Output = Result<(Vec<T>, String), Status>>,
{
    collect_first(usize::MAX, page).await
}

/// Like [`collect`], but it stops at `limit` entries.
pub async fn collect_first<T, Page>(limit: usize, mut page: impl FnMut(String) -> Page) -> Result<Vec<T>, Status>
where
    Page: Future<Output = Result<(Vec<T>, String), Status>>,
{
    let (mut all, mut token) = (Vec::new(), String::new());
    loop {
        let (entries, next) = page(token).await?;
        all.extend(entries);
        if next.is_empty() || all.len() >= limit {
            all.truncate(limit);
            return Ok(all);
        }
        token = next;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_list_is_read_to_its_end_or_to_the_limit() {
        let page = |token: String| std::future::ready(by_offset(vec![1, 2, 3, 4, 5], 2, &token));
        assert_eq!(collect(page).await.unwrap(), [1, 2, 3, 4, 5]);
        assert_eq!(collect_first(3, page).await.unwrap(), [1, 2, 3]);
    }

    #[test]
    fn pages_cover_the_list_once() {
        let keyed = |token| by_key(vec!["c", "a", "b"], 2, token, ToString::to_string);
        assert_eq!([keyed(""), keyed("b")], [(vec!["a", "b"], "b".to_owned()), (vec!["c"], String::new())]);
        let counted = |token| by_offset(vec!["c", "a", "b"], 2, token).ok();
        assert_eq!(counted(""), Some((vec!["c", "a"], "2".to_owned())));
        assert_eq!([counted("2"), counted("x")], [Some((vec!["b"], String::new())), None]);
    }
}
