//! Recognising a copy by the runs of letters that two texts share, in whatever order and spacing.

use std::cmp::Reverse;
use std::collections::HashSet;

use crc::{CRC_32_ISCSI, Crc};
use guildhall_proto::workflow::{NearCopy, WordingSample};

use super::prose::Prose;

/// In bytes, which makes it about five English words or three Korean ones. Stored samples depend on it.
const RUN_BYTES: usize = 24;
const SAMPLE_SIZE: usize = 512;
/// Fewer shared runs than this are a sentence or two, which proves nothing.
const FEWEST_SHARED: usize = 100;
/// An earlier text counts as at least this long. Otherwise all who use a template would copy the first to submit it.
const SHORTEST_SOURCE: usize = 1000;
/// A text is a near-copy when its sources give this much of it together, each of them at least `PART_PERCENT`.
const COPY_PERCENT: u32 = 30;
const PART_PERCENT: u32 = 10;
const MAX_SOURCES: usize = 5;

static CHECKSUM: Crc<u32> = Crc::<u32>::new(&CRC_32_ISCSI);

/// The checksums of a text's runs, sorted.
pub struct Runs {
    /// What is searched for others' words. Quotation marks around a copy do not hide it.
    all: Vec<u32>,
    /// What others' texts are searched for. Two texts may quote one source, so it leaves quotations out.
    own: Vec<u32>,
}

impl Runs {
    pub fn of(markdown: &str) -> Self {
        let Prose { letters, is_quoted } = Prose::of(markdown);
        let (mut all, mut own) = (Vec::new(), Vec::new());
        for (start, _) in letters.char_indices() {
            let Some(run) = letters.as_bytes().get(start..start + RUN_BYTES) else { break };
            let checksum = CHECKSUM.checksum(run);
            all.push(checksum);
            own.extend((!is_quoted[start..start + RUN_BYTES].contains(&true)).then_some(checksum));
        }
        for checksums in [&mut all, &mut own] {
            checksums.sort_unstable();
            checksums.dedup();
        }
        Self { all, own }
    }

    fn has(&self, checksum: &u32) -> bool {
        self.all.binary_search(checksum).is_ok()
    }

    /// The runs that it has from `sources` are left out, so that their authors are never found to copy it in turn.
    pub fn sample(&self, sources: &[Self]) -> WordingSample {
        let mut checksums = self.own.clone();
        checksums.retain(|checksum| !sources.iter().any(|source| source.has(checksum)));
        let runs = checksums.len() as u32;
        checksums.truncate(SAMPLE_SIZE);
        WordingSample { runs, checksums, ..WordingSample::default() }
    }

    /// The texts that it repeats, the closest of each member's. What `cleared` has is the author's beyond doubt.
    pub fn copied_from(&self, author: &str, samples: &[WordingSample], cleared: Option<&Self>) -> Vec<NearCopy> {
        let is_shared = |checksum: &&u32| self.has(checksum) && !cleared.is_some_and(|own| own.has(checksum));
        let overlap = |sample: &WordingSample| {
            let (found, runs) = (sample.checksums.iter().filter(is_shared).count(), sample.runs as usize);
            let shared = (found * runs).checked_div(sample.checksums.len()).filter(|&it| it >= FEWEST_SHARED)?;
            // Of the shorter text, so that neither padding a copy nor copying only a part hides it.
            let percent = (shared * 100 / runs.max(SHORTEST_SOURCE).min(self.all.len())).min(100) as u32;
            Some(NearCopy { submission_id: sample.submission_id.clone(), author: sample.author.clone(), percent })
        };
        let mut copies: Vec<_> = samples.iter().filter(|sample| sample.author != author).filter_map(overlap).collect();
        copies.sort_by_key(|copy| Reverse(copy.percent));
        let mut named = HashSet::new();
        copies.retain(|copy| copy.percent >= PART_PERCENT && named.insert(copy.author.clone()));
        copies.truncate(MAX_SOURCES);
        if copies.iter().map(|copy| copy.percent).sum::<u32>() >= COPY_PERCENT { copies } else { Vec::new() }
    }
}
