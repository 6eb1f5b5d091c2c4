//! What stood before a turn. Resets and compactions leave no mark in the archive, so each exchange records this itself.

use guildhall_proto::runtime::{Backdrop, Exchange};

/// For the exchange that is about to follow these. A summary is long, so only the first exchange that saw it keeps it.
pub fn of_next(summary: &str, exchanges: &[Exchange]) -> Backdrop {
    let is_kept_already = last_summary(exchanges.iter()) == Some(summary);
    Backdrop {
        exchanges: exchanges.len() as u32,
        has_summary: !summary.is_empty(),
        new_summary: if is_kept_already { String::new() } else { summary.to_owned() },
    }
}

/// The summary that an exchange saw, given those that stood before it. `None` if the one that kept it is gone.
pub fn summary_seen<'a>(exchange: &'a Exchange, past: &'a [Exchange]) -> Option<&'a str> {
    if exchange.backdrop.as_ref()?.has_summary { last_summary(past.iter().chain([exchange])) } else { Some("") }
}

fn last_summary<'a>(exchanges: impl DoubleEndedIterator<Item = &'a Exchange>) -> Option<&'a str> {
    exchanges.rev().flat_map(|it| &it.backdrop).map(|it| it.new_summary.as_str()).find(|it| !it.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_summary_is_stored_once_and_found_for_every_turn_that_saw_it() {
        let (summaries, mut exchanges) = (["", "first", "first", "second", "second"], Vec::new());
        for summary in summaries {
            exchanges.push(Exchange { backdrop: Some(of_next(summary, &exchanges)), ..Exchange::default() });
        }
        let stored: Vec<&str> = exchanges.iter().flat_map(|it| &it.backdrop).map(|it| &*it.new_summary).collect();
        assert_eq!(stored, ["", "first", "", "second", ""]);
        for (position, summary) in summaries.into_iter().enumerate() {
            assert_eq!(summary_seen(&exchanges[position], &exchanges[..position]), Some(summary));
        }
        assert_eq!(summary_seen(&exchanges[4], &[]), None);
    }
}
