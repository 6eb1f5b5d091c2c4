//! Pages of lists.

use tonic::Status;

const DEFAULT_PAGE: u32 = 50;
const LARGEST_PAGE: u32 = 500;

pub(crate) fn page_size(asked: u32) -> usize {
    (if asked == 0 { DEFAULT_PAGE } else { asked.min(LARGEST_PAGE) }) as usize
}

pub(crate) fn bad_token() -> Status {
    Status::invalid_argument("page_token is not one that this list gave; leave it empty for the first page")
}

/// One page of a list that is held whole, and the next page's token.
pub(crate) fn page_of<T>(all: Vec<T>, asked: u32, token: &str) -> Result<(Vec<T>, String), Status> {
    let start: usize = if token.is_empty() { 0 } else { token.parse().map_err(|_| bad_token())? };
    let end = start.saturating_add(page_size(asked));
    let next = if end < all.len() { end.to_string() } else { String::new() };
    Ok((all.into_iter().take(end).skip(start).collect(), next))
}
