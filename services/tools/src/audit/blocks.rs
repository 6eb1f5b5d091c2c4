//! Which agents and kinds each block of the log has, so that a search for a rare one passes over most of the log.
//!
//! It is learnt from what is read, and kept in memory alone. An entry never gains an agent or a kind, so it stays true.

use std::collections::{HashMap, HashSet};

use guildhall_proto::tools::AuditEntry;
use parking_lot::Mutex;

/// The first block has the entries 1 to 500, and so on.
const ENTRIES: usize = 500;
/// Ten million entries. Blocks beyond these are read each time.
const MAX_BLOCKS: usize = 20_000;

/// An agent and a kind to look for. An empty one matches any.
#[derive(Clone, Copy)]
pub(super) struct Filter<'a> {
    pub agent: &'a str,
    pub kind: &'a str,
}

impl Filter<'_> {
    pub fn matches(self, agent: &str, kind: &str) -> bool {
        [(self.agent, agent), (self.kind, kind)].iter().all(|(wanted, found)| wanted.is_empty() || wanted == found)
    }
}

struct Block {
    oldest_id: String,
    newest_id: String,
    agents_and_kinds: HashSet<(String, String)>,
}

#[derive(Default)]
pub(super) struct Blocks(Mutex<HashMap<usize, Block>>);

impl Blocks {
    /// Goes on from the entry with this id, past the blocks that are known to hold no match. Returns the id to read
    /// after, and how many entries are left in the block that comes next.
    pub fn next_read(&self, mut after: String, is_newest_first: bool, filter: Filter<'_>) -> (String, usize) {
        let blocks = self.0.lock();
        loop {
            // The next entry's place in the log, counted from zero.
            let place = sequence_of(&after).and_then(|it| if is_newest_first { it.checked_sub(2) } else { Some(it) });
            let Some(place) = place else { return (after, ENTRIES) };
            match blocks.get(&(place / ENTRIES)) {
                Some(block) if !block.agents_and_kinds.iter().any(|(agent, kind)| filter.matches(agent, kind)) => {
                    after.clone_from(if is_newest_first { &block.oldest_id } else { &block.newest_id });
                }
                _ if is_newest_first => return (after, place % ENTRIES + 1),
                _ => return (after, ENTRIES - place % ENTRIES),
            }
        }
    }

    /// Remembers what was read, in either order, if it is exactly one block and none of it is damaged.
    pub fn learn(&self, read: &[(String, Option<AuditEntry>)]) {
        let mut blocks = self.0.lock();
        if let Some((number, block)) = whole_block(read).filter(|_| blocks.len() < MAX_BLOCKS) {
            blocks.insert(number, block);
        }
    }
}

fn whole_block(read: &[(String, Option<AuditEntry>)]) -> Option<(usize, Block)> {
    let mut ends = [&read.first()?.0, &read.last()?.0];
    ends.sort_by_key(|id| sequence_of(id));
    let (before, last) = (sequence_of(ends[0])?.checked_sub(1)?, sequence_of(ends[1])?);
    if read.len() != ENTRIES || !before.is_multiple_of(ENTRIES) || last - before != ENTRIES {
        return None;
    }
    let events = read.iter().map(|(_, entry)| entry.as_ref()?.event.as_ref());
    let agents_and_kinds =
        events.map(|it| it.map(|it| (it.agent_id.clone(), it.kind.clone()))).collect::<Option<_>>()?;
    Some((before / ENTRIES, Block { oldest_id: ends[0].clone(), newest_id: ends[1].clone(), agents_and_kinds }))
}

/// An id is `<millisecond>-<sequence>`.
fn sequence_of(id: &str) -> Option<usize> {
    id.split_once('-')?.1.parse().ok()
}

#[cfg(test)]
mod tests {
    use guildhall_proto::tools::AuditEvent;

    use super::*;

    fn read(sequences: impl Iterator<Item = usize>) -> Vec<(String, Option<AuditEntry>)> {
        let entry = |sequence| {
            let kind = if sequence == 1200 { "config" } else { "tool" }.to_owned();
            Some(AuditEntry { event: Some(AuditEvent { kind, ..AuditEvent::default() }), ..AuditEntry::default() })
        };
        sequences.map(|sequence| (format!("7-{sequence}"), entry(sequence))).collect()
    }

    #[test]
    fn only_whole_blocks_with_no_match_are_passed_over() {
        let (blocks, config) = (Blocks::default(), Filter { agent: "", kind: "config" });
        let next = |after: &str, is_newest_first| blocks.next_read(after.to_owned(), is_newest_first, config);
        let mut damaged = read(1501..=2000);
        damaged[9].1 = None;
        for seen in [read(1..=500), read((501..=1000).rev()), read(1001..=1500), damaged, read(2002..=2501)] {
            blocks.learn(&seen);
        }
        assert_eq!(next("7-3", false), ("7-1000".to_owned(), 500));
        assert_eq!(next("7-1500", false), ("7-1500".to_owned(), 500));
        assert_eq!(next("7-2100", false), ("7-2100".to_owned(), 400));
        assert_eq!(next("7-1301", true), ("7-1301".to_owned(), 300));
        assert_eq!(next("7-1001", true).0, "7-1");
    }
}
