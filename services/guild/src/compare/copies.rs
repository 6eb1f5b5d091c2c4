//! Recognising a copy by the runs of letters that two texts share, in whatever order and spacing.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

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
/// A text is a near-copy when its sources give this much of it together, or it holds this much of one of them.
const COPY_PERCENT: u32 = 30;
/// Each is read whole afterwards.
const MAX_SOURCES: usize = 40;
/// Copy-editing leaves more of a text than this.
const SAME_PERCENT: usize = 40;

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

    /// Whether the two are one article, perhaps edited. It is measured on the longer, since another may quote it whole.
    pub fn is_same_article(&self, other: &Self) -> bool {
        let shared = self.all.iter().filter(|checksum| other.has(checksum)).count();
        shared > 0 && shared * 100 >= self.all.len().max(other.all.len()) * SAME_PERCENT
    }

    /// The texts that it repeats, the closest first. What `cleared` has is the author's beyond doubt.
    pub fn copied_from(&self, samples: &[WordingSample], cleared: Option<&Self>) -> Vec<NearCopy> {
        let is_shared = |checksum: &u32| self.has(checksum) && !cleared.is_some_and(|own| own.has(checksum));
        let overlap = |sample: &WordingSample| {
            let found: Vec<u32> = sample.checksums.iter().copied().filter(is_shared).collect();
            let runs = sample.runs as usize;
            let shared = (found.len() * runs).checked_div(sample.checksums.len()).filter(|&it| it >= FEWEST_SHARED)?;
            // Of the shorter text, so that neither padding a copy nor copying only a part hides it.
            let percent = (shared * 100 / runs.max(SHORTEST_SOURCE).min(self.all.len())).min(100) as u32;
            let copy = NearCopy { submission_id: sample.submission_id.clone(), author: sample.author.clone(), percent };
            Some((copy, found, runs as f64 / sample.checksums.len() as f64))
        };
        let mut sources: Vec<_> = samples.iter().filter_map(overlap).collect();
        sources.sort_by_key(|(copy, ..)| Reverse(copy.percent));
        // For each sampled run, how many runs it stands for. One that several sources have counts once, by the densest
        // sample, which has it whenever another does.
        let mut union: HashMap<u32, f64> = HashMap::new();
        let (mut copies, mut named) = (Vec::new(), HashSet::new());
        for (copy, found, weight) in sources {
            let before = union.len();
            for checksum in found {
                union.entry(checksum).and_modify(|least| *least = least.min(weight)).or_insert(weight);
            }
            // The versions of one text are named once.
            if named.insert(copy.author.clone()) || (union.len() - before) as f64 * weight >= FEWEST_SHARED as f64 {
                copies.push(copy);
            }
        }
        let is_patchwork = union.values().sum::<f64>() * 100.0 >= self.all.len() as f64 * f64::from(COPY_PERCENT);
        copies.truncate(MAX_SOURCES);
        if is_patchwork || copies.iter().any(|copy| copy.percent >= COPY_PERCENT) { copies } else { Vec::new() }
    }
}
